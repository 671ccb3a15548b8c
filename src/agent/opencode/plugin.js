// Prints what `opencode run` leaves out: the requests of subagents, each request's model, and the end of the turn.
export const LooperEvents = async () => {
  // It was set for OpenCode's own start, and not for the commands that it runs.
  delete process.env[process.env.LOOPER_STARTUP_VARIABLE];
  const models = new Map();
  let mainSession;
  const print = (type, fields) => {
    process.stdout.write(`${JSON.stringify({ type, sessionID: mainSession, ...fields })}\n`);
  };
  return {
    event: async ({ event: { type, properties } }) => {
      if (type === "message.updated") {
        const { id, sessionID, providerID, modelID } = properties.info;
        mainSession ??= sessionID;
        models.set(id, { provider: providerID, model: modelID });
      } else if (type === "message.part.updated" && properties.part.type === "step-finish") {
        const { id, messageID, tokens, cost } = properties.part;
        print("looper_request", { part: { id, tokens, cost, ...models.get(messageID) } });
      } else if (type === "session.idle" && properties.sessionID === mainSession) {
        print("looper_idle");
      }
    },
  };
};
