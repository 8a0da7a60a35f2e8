use clap::Parser;
use proctor::cli::serve::{self, ServeArgs};

#[derive(Parser)]
enum Command {
    Serve(ServeArgs),
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let Command::Serve(args) = Command::parse();
    serve::run(args, false).await
}
