use std::process::Command;

/// Runs the `docker` command and gives the lines that it prints, or its complaint.
pub fn docker(args: &[&str]) -> Result<Vec<String>, String> {
    let output = Command::new("docker").args(args).output().map_err(|cause| format!("cannot run docker: {cause}"))?;
    if !output.status.success() {
        return Err(format!("docker {}: {}", args.join(" "), String::from_utf8_lossy(&output.stderr)));
    }
    Ok(String::from_utf8_lossy(&output.stdout).lines().map(str::to_owned).collect())
}
