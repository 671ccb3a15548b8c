#!/usr/bin/env bash
# The scripted agent, speaking the Agent Client Protocol. It notes each request in $TEST/acp-requests.

send() { printf '{"jsonrpc": "2.0", %s}\n' "$1"; }

while read -r request; do
    [[ $request =~ \"id\":(\"[^\"]*\"|[0-9]+) ]] && id=${BASH_REMATCH[1]}
    [[ $request =~ \"method\":\"([^\"]*)\" ]] && method=${BASH_REMATCH[1]}
    model=
    [[ $request =~ \"modelId\":\"([^\"]*)\" ]] && model=" ${BASH_REMATCH[1]}"
    echo "$LOOPER_ROLE $method$model" >>"$TEST/acp-requests"
    case $method in
    initialize) result='{"protocolVersion": 1}' ;;
    session/new) result='{"sessionId": "s", "models": {"availableModels": [{"modelId": "maker/big"}]}}' ;;
    session/prompt)
        reply=$(bash "$TEST/agent.sh" <<<"$request") || exit
        content="{\"type\": \"text\", \"text\": \"${reply//\"/\\\"}\"}"
        update="{\"sessionUpdate\": \"agent_message_chunk\", \"content\": $content}"
        send "\"method\": \"session/update\", \"params\": {\"sessionId\": \"s\", \"update\": $update}"
        result='{"stopReason": "end_turn"}'
        ;;
    *) result='{}' ;;
    esac
    send "\"id\": $id, \"result\": $result"
done
