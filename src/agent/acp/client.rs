//! Makes one call of an agent over the Agent Client Protocol. This is the only code that knows the protocol's library.
//!
//! It runs as a process of its own between the guardian and the agent, inside the sandbox. So to the rest of Looper such an
//! agent is like any other: the prompt goes to stdin, and events come out on stdout.

use std::cell::Cell;
use std::collections::HashSet;
use std::io::Write;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::ConnectionTo;
use agent_client_protocol::v1::schema::{
    CancelNotification, ContentBlock, InitializeRequest, LoadSessionRequest, NewSessionRequest,
    PermissionOptionKind, PromptRequest, RequestPermissionOutcome, RequestPermissionRequest,
    RequestPermissionResponse, SelectedPermissionOutcome, SessionId, TextContent, ToolKind,
};
use agent_client_protocol::{
    AcpAgent, AcpAgentConfig, Agent, Client, Error, JsonRpcMessage, LineDirection, UntypedMessage,
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::events::{Event, Step};
use crate::model::{Context, Result};
use crate::process::Interrupts;

/// Some agents end their turn at a refusal, to wait for the user.
const AFTER_A_REFUSAL: &str = "In this call you may only read and search files, so that was refused. Go on without it, and end with the JSON object.";
const MOST_REMINDERS: u32 = 5;
const LONGEST_START: Duration = Duration::from_secs(180);

/// The one argument of the client's process, as JSON.
#[derive(Serialize, Deserialize)]
pub struct Options {
    /// The program and its arguments.
    pub command: Vec<String>,
    pub model: Option<String>,
    pub resume: Option<String>,
    pub is_read_only: bool,
}

#[derive(Default)]
struct Printer {
    /// Before the prompt, updates only repeat a conversation that is being resumed.
    is_prompted: bool,
    is_cancelled: bool,
    /// A tool has been refused in this turn.
    was_refused: bool,
    /// The ids of the tool calls that only read.
    readings: HashSet<String>,
    message: String,
    last_printed: Option<Instant>,
}

#[derive(Clone, Default)]
struct SharedPrinter(Arc<Mutex<Printer>>);

pub fn run(options: &str) -> Result<()> {
    let options: Options = serde_json::from_str(options).cannot("read the options")?;
    let prompt = std::io::read_to_string(std::io::stdin()).cannot("read the prompt")?;
    let tokio =
        tokio::runtime::Builder::new_current_thread().enable_all().build().cannot("start the client")?;
    let (printer, step) = (SharedPrinter::default(), Cell::new(Step::Start));
    if let Err(error) = tokio.block_on(call(&options, prompt, &printer, &step)) {
        let details = error
            .data
            .as_ref()
            .map(|data| data.as_str().map_or_else(|| format!(": {data}"), |words| format!(": {words}")))
            .unwrap_or_default();
        let message = format!("{}{details}", error.message);
        printer.lock().print(Event::Failed { step: step.get(), code: error.code.into(), message });
    }
    Ok(())
}

async fn call(
    options: &Options,
    prompt: String,
    printer: &SharedPrinter,
    step: &Cell<Step>,
) -> Result<(), Error> {
    let mut interrupts = Interrupts::listen(false).map_err(Error::into_internal_error)?;
    let (program, arguments) = options.command.split_first().ok_or_else(Error::invalid_params)?;
    which::which(program)
        .map_err(|_| Error::invalid_params().data(format!("there is no program {program}")))?;
    let agent = AcpAgent::new(AcpAgentConfig::new(program).args(arguments)).with_debug(|line, direction| {
        if direction == LineDirection::Stderr {
            let _ = writeln!(std::io::stderr(), "{line}");
        }
    });
    let (for_updates, for_requests, is_read_only) = (printer.clone(), printer.clone(), options.is_read_only);
    Client
        .v1()
        // Untyped, since agents add kinds of update and fields of their own.
        .on_receive_notification(
            async move |notification: UntypedMessage, _| {
                for_updates.lock().take_update(&notification.params["update"]);
                Ok(())
            },
            agent_client_protocol::on_receive_notification!(),
        )
        .on_receive_request(
            async move |request: RequestPermissionRequest, responder, _| {
                responder.respond(RequestPermissionResponse::new(decide(
                    &request,
                    is_read_only,
                    &for_requests,
                )))
            },
            agent_client_protocol::on_receive_request!(),
        )
        .connect_with(agent, async |connection: ConnectionTo<Agent>| {
            let session = tokio::select! {
                session = open_session(&connection, options, printer, step) => session?,
                () = interrupts.next() => return Ok(()),
                // Otherwise it would count as an idle worker, although it has not seen the task.
                () = tokio::time::sleep(LONGEST_START) => return Err(Error::internal_error().data("it does not answer")),
            };
            step.set(Step::Prompt);
            printer.lock().is_prompted = true;
            let mut text = prompt;
            for reminders in 0.. {
                let request =
                    PromptRequest::new(session.clone(), vec![ContentBlock::Text(TextContent::new(text))]);
                let mut answer = std::pin::pin!(ask(&connection, request));
                let response = tokio::select! {
                    response = &mut answer => response?,
                    () = interrupts.next() => {
                        printer.lock().is_cancelled = true;
                        connection.send_notification(CancelNotification::new(session.clone()))?;
                        // It still answers, with what it has used. The guardian ends one that does not.
                        answer.await?
                    }
                };
                let mut printer = printer.lock();
                let goes_on = printer.has_stopped_at_a_refusal() && reminders < MOST_REMINDERS;
                printer.print(if goes_on { Event::Stopped { response } } else { Event::End { response } });
                if !goes_on {
                    break;
                }
                text = AFTER_A_REFUSAL.to_owned();
            }
            Ok(())
        })
        .await
}

/// The response stays JSON, for the same reason as the updates.
async fn ask(connection: &ConnectionTo<Agent>, request: impl JsonRpcMessage) -> Result<Value, Error> {
    connection.send_request(request.to_untyped_message()?).block_task().await
}

async fn open_session(
    connection: &ConnectionTo<Agent>,
    options: &Options,
    printer: &SharedPrinter,
    step: &Cell<Step>,
) -> Result<SessionId, Error> {
    // It offers no files and no terminal, so the agent uses its own tools, in the sandbox.
    ask(connection, InitializeRequest::new(ProtocolVersion::V1)).await?;
    step.set(Step::OpenSession);
    let folder = std::env::current_dir().map_err(Error::into_internal_error)?;
    let opened = match &options.resume {
        Some(id) => ask(connection, LoadSessionRequest::new(id.clone(), folder)).await?,
        None => ask(connection, NewSessionRequest::new(folder)).await?,
    };
    let id = options.resume.as_deref().or(opened["sessionId"].as_str());
    let id = id.ok_or_else(|| Error::internal_error().data("the session has no id"))?;
    let choice =
        opened["configOptions"].as_array().into_iter().flatten().find(|option| option["category"] == "model");
    if let Some(wanted) = &options.model {
        step.set(Step::ChooseModel);
        let offered = choice.map_or(&opened["models"]["availableModels"], |option| &option["options"]);
        let mut ids = offered
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(|one| one["value"].as_str().or(one["modelId"].as_str()));
        let model = ids.find(|id| plain_name(id) == wanted).unwrap_or(wanted);
        let request = match choice {
            Some(option) => UntypedMessage::new(
                "session/set_config_option",
                json!({"sessionId": id, "configId": option["id"], "value": model}),
            ),
            // What agents offered before the protocol had options.
            None => UntypedMessage::new("session/set_model", json!({"sessionId": id, "modelId": model})),
        };
        ask(connection, request?).await?;
    }
    let own = choice.map_or(&opened["models"]["currentModelId"], |option| &option["currentValue"]).as_str();
    let model = options.model.as_deref().or(own).map(|id| plain_name(id).to_owned());
    printer.lock().print(Event::Session {
        acp_session: id.to_owned(),
        model,
        is_resumed: options.resume.is_some(),
    });
    Ok(SessionId::new(id))
}

/// Agents put the provider around a model's name: `PROVIDER/NAME`, `$runtime|PROVIDER|NAME(PROVIDER)`.
fn plain_name(id: &str) -> &str {
    let name = id.rsplit(['/', '|']).next().unwrap_or(id);
    name.split('(').next().unwrap_or(name)
}

/// A role that may only read gets no other tool. A permission is given for good only if there is no other way, since the
/// agent might store that.
fn decide(
    request: &RequestPermissionRequest,
    is_read_only: bool,
    printer: &SharedPrinter,
) -> RequestPermissionOutcome {
    use PermissionOptionKind::{AllowOnce, RejectOnce};
    let mut printer = printer.lock();
    let only_reads = matches!(request.tool_call.fields.kind, Some(ToolKind::Read | ToolKind::Search | ToolKind::Think))
        // OpenCode gives no kind when it asks to read outside the workspace.
        || printer.readings.contains(&request.tool_call.tool_call_id.to_string());
    let wanted = if only_reads || !is_read_only { AllowOnce } else { RejectOnce };
    let offered = |kind| request.options.iter().find(|option| option.kind == kind);
    let for_good = || offered(PermissionOptionKind::AllowAlways).filter(|_| !is_read_only);
    let option = offered(wanted).or_else(for_good).filter(|_| !printer.is_cancelled);
    printer.print(Event::Permission {
        tool: json!(request.tool_call),
        is_allowed: option.is_some() && wanted == AllowOnce,
    });
    printer.was_refused |= wanted == RejectOnce;
    option.map_or(RequestPermissionOutcome::Cancelled, |option| {
        RequestPermissionOutcome::Selected(SelectedPermissionOutcome::new(option.option_id.clone()))
    })
}

impl SharedPrinter {
    fn lock(&self) -> MutexGuard<'_, Printer> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Printer {
    fn take_update(&mut self, update: &Value) {
        let text = update["content"]["text"].as_str().unwrap_or_default();
        match update["sessionUpdate"].as_str().filter(|_| self.is_prompted) {
            None | Some("user_message_chunk" | "available_commands_update") => {}
            // These show no progress, so they must not keep an idle agent alive.
            Some("session_info_update" | "current_mode_update" | "config_option_update") => {}
            Some(kind @ ("agent_message_chunk" | "agent_thought_chunk")) => {
                self.message += if kind == "agent_message_chunk" { text } else { "" };
                if update["_meta"]["usage"].is_object() {
                    self.write(&Event::Update { update: json!({"_meta": update["_meta"]}) });
                } else if self.last_printed.is_none_or(|last| last.elapsed() > Duration::from_secs(1)) {
                    self.write(&Event::Thinking);
                }
            }
            // Only a new tool call ends a message. Other updates may come between its pieces.
            Some("tool_call") => {
                let only_reads = update["kind"] == "read" || update["kind"] == "search";
                self.readings.extend(update["toolCallId"].as_str().filter(|_| only_reads).map(String::from));
                self.print(Event::Update { update: update.clone() })
            }
            Some(_) => self.write(&Event::Update { update: update.clone() }),
        }
    }

    fn has_stopped_at_a_refusal(&mut self) -> bool {
        std::mem::take(&mut self.was_refused) && self.message.trim().is_empty() && !self.is_cancelled
    }

    /// The message so far comes first.
    fn print(&mut self, event: Event) {
        let text = std::mem::take(&mut self.message);
        if !text.trim().is_empty() {
            self.write(&Event::Message { text });
        }
        self.write(&event);
    }

    fn write(&mut self, event: &Event) {
        self.last_printed = Some(Instant::now());
        // If the log cannot be written, the call ends with no answer, and that is reported.
        let _ = writeln!(std::io::stdout(), "{}", json!(event));
    }
}
