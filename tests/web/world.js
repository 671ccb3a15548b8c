// A folder with a home and a PATH of its own, a project with a scripted agent, and the Looper processes in it.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

const { TEST_WEB_LOOPER: LOOPER = "" } = process.env;
/** All that is on the PATH, so that no real agent can be found. */
const TOOLS = "bash cat dirname find xargs git grep head mkdir rm sed seq sleep touch yes".split(" ");
export const DONE = `echo '{"status": "done"}'`;

export class World {
  folder = mkdtempSync(join(tmpdir(), "looper-web-"));
  project = join(this.folder, "converter");
  /** A scripted agent can wait for a file in here. */
  marks = join(this.folder, "marks");
  env = { PATH: join(this.folder, "bin"), HOME: this.folder, LOOPER_LOGIN_SHELL: "0", GIT_CONFIG_NOSYSTEM: "1" };
  /** @type {import("node:child_process").ChildProcess[]} */
  children = [];

  /** @param {import("node:test").TestContext} test */
  constructor(test) {
    for (const folder of [this.project, this.env.PATH, this.marks]) mkdirSync(folder);
    for (const tool of TOOLS)
      symlinkSync(
        execFileSync("bash", ["-c", `type -P ${tool}`], { encoding: "utf8" }).trim(),
        join(this.env.PATH, tool),
      );
    writeFileSync(join(this.folder, ".gitconfig"), "[user]\nname = T\nemail = t@localhost\n");
    test.after(async () => {
      await this.stopAll();
      // A page may have started one in the background.
      this.sh(`"$LOOPER" stop --now; "$LOOPER" wait || true`);
      rmSync(this.folder, { recursive: true, maxRetries: 5 });
    });
  }

  /**
   * Commits a project with these tasks.
   * @param {object[]} tasks
   * @param {{work: string, files?: string, verify?: string}} scripts the worker's, one that makes files, and the check
   */
  prepare(tasks, { work, files = "", verify = "true" }) {
    const specs = tasks.map((task) => ({ priority: 3, status: "todo", ...task }));
    writeFileSync(
      join(this.project, "to-do.json"),
      JSON.stringify({ goal: "A converter from CSV to JSON", tasks: specs }),
    );
    const others = `review) echo '{"complete": true}' ;; diagnose) echo '{"verdict": "blocked"}' ;; *) echo '{}' ;;`;
    writeFileSync(join(this.folder, "agent.sh"), `prompt=$(cat); case $LOOPER_ROLE in work) ${work} ;; ${others} esac`);
    writeFileSync(
      join(this.project, "looper.toml"),
      `agent_cmd = "bash ${this.folder}/agent.sh"\nverify = "${verify}"\njobs = 2\n`,
    );
    this.sh(`${files}\ngit init -q; git add .; git commit -qm Start`);
  }

  /** @param {string} script */
  sh(script) {
    const options = { cwd: this.project, env: { ...this.env, LOOPER }, maxBuffer: 64 << 20 };
    return execFileSync("bash", ["-ec", script], { ...options, encoding: "utf8", stdio: "pipe" }).trim();
  }

  /** @param {string[]} words */
  start(...words) {
    const child = spawn(LOOPER, words, { cwd: this.project, env: this.env });
    this.children.push(child);
    child.stdout.resume();
    child.stderr.resume();
    return child;
  }

  /**
   * @param {string[]} words
   * @returns {Promise<string>} the address that it prints
   */
  serve(...words) {
    const child = this.start(...words);
    let printed = "";
    return new Promise((found, failed) => {
      child.stderr.on("data", (chunk) => (printed += chunk));
      child.stdout.on("data", (chunk) => [...String(chunk).matchAll(/http:\S+/g)].map(([address]) => found(address)));
      child.on("exit", () => failed(new Error(printed)));
    });
  }

  async stopAll() {
    const running = this.children.splice(0).filter((child) => child.exitCode === null && child.signalCode === null);
    await Promise.all(running.map((child) => child.kill("SIGINT") && once(child, "exit")));
  }
}
