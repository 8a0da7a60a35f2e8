//! Every subcommand, in one place.

use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};

use super::{
    completions,
    context::Context,
    coverage::{self, deliverable, report},
    demo,
    experiment::{self, analyze, gate, power},
    import,
    ledger::{export, verify},
    ops::{backup, doctor, key, migrate, serve, worker},
    repo::{self, check, hook},
    run, submit,
    task::{self, generate},
    terminal::{Exit, Output, refusal},
    token, trial, webhook,
};
use crate::app::allocator;

/// Grades an agent's work with tests that the agent cannot see or change.
#[derive(Parser)]
#[command(name = "proctor", version, max_term_width = 120)]
#[command(after_help = "Exit codes: 0 pass or success, 1 fail, 2 bad usage or refused, 3 error.")]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    context: Context,
}

#[derive(Subcommand)]
enum Command {
    /// Grade a right and a wrong answer to three examples, on a temporary server
    Demo(demo::DemoArgs),
    /// Run the API and a worker
    Serve(Box<serve::Command>),
    /// Run a worker alone, on the servers' database
    Worker(Box<worker::Args>),
    /// Bring the database's schema up to date, and give the service's role its rights
    Migrate(migrate::Args),
    /// Write, seal and inspect tasks
    #[command(subcommand)]
    Task(TaskCommand),
    /// List and cancel requests to seal a task
    #[command(subcommand)]
    Seal(task::seals::Command),
    /// Turn a tested Python or Rust project into repair tasks, each with one injected bug
    Generate(Box<generate::Args>),
    /// Submit work for grading
    Submit(Box<submit::Args>),
    /// Enrol and list git repositories
    #[command(subcommand)]
    Repo(repo::Command),
    /// Grade a change to an enrolled repository against the tests of its base
    Check(Box<check::Args>),
    /// Answer a coding agent's hook
    #[command(subcommand)]
    Hook(hook::Command),
    /// Inspect trials and their verdicts
    #[command(subcommand)]
    Trial(TrialCommand),
    /// List, compare and regrade the runs of `submit --samples` and `--predictions`
    #[command(subcommand)]
    Run(run::Command),
    /// Register an experiment, read its report and record a decision
    #[command(subcommand)]
    Experiment(experiment::Command),
    /// How much closed work somebody else checked
    Coverage(Box<coverage::Args>),
    /// Register, list, review and exclude closed work
    #[command(subcommand)]
    Deliverable(Box<deliverable::Command>),
    /// Bring in a benchmark's problems, or an older ledger
    #[command(subcommand)]
    Import(import::Command),
    /// Write the whole ledger as signed JSON Lines
    Export(export::Args),
    /// Check a signed verdict, an exported ledger or the server's ledger against a public key
    Verify(verify::Args),
    /// Write the database, keys and first tokens to one file, while the service runs
    Backup(backup::BackupArgs),
    /// Restore a backup into an empty data folder and database
    Restore(backup::RestoreArgs),
    /// Rotate the signing key
    #[command(subcommand)]
    Key(key::Command),
    /// Stop a self-improving loop when it starts to overfit
    #[command(subcommand)]
    Gate(gate::Command),
    /// Compare arms in a file of results that were graded elsewhere
    Analyze(Box<analyze::Args>),
    /// Say how many tasks a question needs
    Power(power::Args),
    /// Make and revoke tokens
    #[command(subcommand)]
    Token(token::Command),
    /// Read reports
    #[command(subcommand)]
    Report(ReportCommand),
    /// Have events posted to an address
    #[command(subcommand)]
    Webhook(webhook::Command),
    /// Check this machine, and whether a local agent could get around the grader
    Doctor(doctor::Args),
    /// Print a shell's completion script
    Completions(completions::Args),
}

#[derive(Subcommand)]
enum TaskCommand {
    /// Write a working task to start from
    New(task::new::Args),
    /// Prove that each task's grader can pass and fail, and freeze it as a version
    Seal(task::seal::Args),
    /// Say how far a task can be trusted: weak or flaky tests, leaks, ceiling and floor
    Audit(task::audit::Args),
    /// List the sealed tasks
    List,
    /// Show a task's settings and prompt
    Show(task::show::Args),
    /// Write a task's prompt and workspace to a folder
    Checkout(task::checkout::Args),
    /// Withdraw a version, so that reports drop its verdicts
    Revoke(task::revoke::Args),
}

#[derive(Subcommand)]
enum TrialCommand {
    /// List trials, newest first
    List(trial::list::Args),
    /// Show a trial's verdict and provenance, or its log
    Show(trial::show::Args),
    /// End a trial that has no verdict yet
    Cancel(trial::cancel::Args),
    /// Print a trial's verdict as a signed DSSE envelope
    Attest(trial::attest::Args),
    /// Grade a trial's submission again, and say whether the verdict held
    Replay(trial::replay::Args),
    /// Add a comment or a diagnosis to a trial
    Annotate(trial::annotate::Args),
    /// Write trials as JSON Lines, with their records, annotations and hashes, or as JUnit XML
    Export(trial::export::Args),
}

#[derive(Subcommand)]
enum ReportCommand {
    /// Print how much of a week's closed work somebody else checked
    Weekly(report::Args),
}

async fn run(command: Command, context: &Context) -> Result<Exit> {
    match command {
        Command::Demo(args) => demo::run(context, args).await,
        Command::Serve(args) => serve::run(*args, context.out.json).await.map(|()| Exit::Success),
        Command::Worker(args) => worker::run(*args, context.out.json).await.map(|()| Exit::Success),
        Command::Migrate(args) => migrate::run(args, context).await,
        Command::Task(TaskCommand::New(args)) => task::new::run(args, context),
        Command::Task(TaskCommand::Seal(args)) => task::seal::run(args, context).await,
        Command::Task(TaskCommand::Audit(args)) => task::audit::run(args, context).await,
        Command::Task(TaskCommand::List) => task::list::run(context).await,
        Command::Task(TaskCommand::Show(args)) => task::show::run(args, context).await,
        Command::Task(TaskCommand::Checkout(args)) => task::checkout::run(args, context).await,
        Command::Task(TaskCommand::Revoke(args)) => task::revoke::run(args, context).await,
        Command::Seal(command) => task::seals::run(command, context).await,
        Command::Run(command) => run::run(command, context).await,
        Command::Generate(args) => generate::run(*args, context).await,
        Command::Submit(args) => submit::run(*args, context).await,
        Command::Repo(command) => repo::run(command, context).await,
        Command::Check(args) => check::run(*args, context).await,
        Command::Hook(command) => hook::run(command, context).await,
        Command::Trial(TrialCommand::List(args)) => trial::list::run(args, context).await,
        Command::Trial(TrialCommand::Show(args)) => trial::show::run(args, context).await,
        Command::Trial(TrialCommand::Cancel(args)) => trial::cancel::run(args, context).await,
        Command::Trial(TrialCommand::Attest(args)) => trial::attest::run(args, context).await,
        Command::Trial(TrialCommand::Replay(args)) => trial::replay::run(args, context).await,
        Command::Trial(TrialCommand::Annotate(args)) => trial::annotate::run(args, context).await,
        Command::Trial(TrialCommand::Export(args)) => trial::export::run(args, context).await,
        Command::Analyze(args) => analyze::run(*args, context),
        Command::Power(args) => power::run(args, context),
        Command::Export(args) => export::run(args, context).await,
        Command::Verify(args) => verify::run(args, context).await,
        Command::Backup(args) => backup::backup(args, context).await,
        Command::Restore(args) => backup::restore(args, context).await,
        Command::Key(command) => key::run(command, context),
        Command::Report(ReportCommand::Weekly(args)) => report::run(args, context).await,
        Command::Webhook(command) => webhook::run(command, context).await,
        Command::Import(command) => import::run(command, context).await,
        Command::Experiment(command) => experiment::run(command, context).await,
        Command::Coverage(args) => coverage::run(*args, context).await,
        Command::Deliverable(command) => deliverable::run(*command, context).await,
        Command::Token(command) => token::run(command, context).await,
        Command::Gate(command) => gate::run(command, context).await,
        Command::Doctor(args) => doctor::run(args, context).await,
        Command::Completions(args) => completions::run(args, Cli::command(), context),
    }
}

pub fn main() -> ExitCode {
    let Cli { command, context } = match Cli::try_parse() {
        Ok(cli) => cli,
        // To a coding agent, a hook's exit code 2 means "go on working", which no usage error should repeat for ever.
        Err(error) if error.use_stderr() && std::env::args_os().any(|word| word == "hook") => {
            error.print().ok();
            return Exit::Fail.into();
        }
        Err(error) if error.use_stderr() && std::env::args_os().any(|word| word == "--json") => {
            let message = error.to_string();
            return Output { json: true }.error(&refusal(message.trim_start_matches("error: ").trim_end())).into();
        }
        Err(error) => error.exit(),
    };
    let finished = allocator::run(run(command, &context)).map_err(anyhow::Error::from).flatten();
    finished.unwrap_or_else(|error| context.out.error(&error)).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_two_flags_clash() {
        Cli::command().debug_assert();
    }
}
