//! Which variables pay for a model. Only an agent has a use for them.

use std::ffi::OsStr;
use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::model::text::constant_regex;

/// The first word of a variable's name. GitHub, AWS and Hugging Face are absent: their credentials also serve
/// `git push` and a project's own tools.
const PROVIDERS: &str = "AI21 ANTHROPIC BASETEN BIGMODEL CEREBRAS CLAUDE CODEX COHERE DASHSCOPE DEEPINFRA \
                         DEEPSEEK FIREWORKS GEMINI GLM GROQ KIMI MINIMAX MISTRAL MOONSHOT NEBIUS OLLAMA \
                         OPENAI OPENCODE OPENROUTER PERPLEXITY TOGETHER VENICE XAI ZAI ZCODE ZHIPU ZHIPUAI";

const OTHER_NAMES: &[&str] = &[
    "AI_GATEWAY_API_KEY",
    "ANTHROPIC_CUSTOM_HEADERS",
    "AWS_BEARER_TOKEN_BEDROCK",
    "AZURE_API_KEY",
    "AZURE_OPENAI_AD_TOKEN",
    "AZURE_OPENAI_API_KEY",
    "GOOGLE_API_KEY",
    "GOOGLE_GENERATIVE_AI_API_KEY",
    "OPENCODE_AUTH_CONTENT",
    "Z_AI_API_KEY",
];

/// Alternatives for a whole name, which Bash can read too.
pub fn api_key_pattern() -> String {
    format!("({})_(.*_)?(KEY|TOKEN|SECRET)|{}", PROVIDERS.replace(' ', "|"), OTHER_NAMES.join("|"))
}

pub fn is_api_key(name: &OsStr) -> bool {
    static KEYS: LazyLock<Regex> = LazyLock::new(|| constant_regex(&format!("^({})$", api_key_pattern())));
    KEYS.is_match(name.as_encoded_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn providers_keys_are_told_from_settings_and_other_credentials() {
        let keys = "ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN CLAUDE_CODE_OAUTH_TOKEN CODEX_API_KEY OPENAI_API_KEY \
                    GEMINI_API_KEY GOOGLE_API_KEY OPENROUTER_API_KEY ZAI_API_KEY";
        for name in keys.split(' ') {
            assert!(is_api_key(name.as_ref()), "{name}");
        }
        let others = "GITHUB_TOKEN GH_TOKEN SSH_AUTH_SOCK AWS_SECRET_ACCESS_KEY STRIPE_API_KEY CODEX_HOME \
                      ANTHROPIC_BASE_URL CLAUDE_CODE_MAX_OUTPUT_TOKENS _KEY";
        for name in others.split(' ') {
            assert!(!is_api_key(name.as_ref()), "{name}");
        }
    }
}
