//! The built-in agents, and the owner's own from a folder.

use std::path::Path;

use agent::Definition;
use anyhow::{Context, Result, anyhow, ensure};

/// An agent of the owner's replaces a built-in one of the same name.
pub fn load(folder: Option<&Path>) -> Result<Vec<Definition>> {
    let mut own: Vec<Definition> = Vec::new();
    if let Some(folder) = folder {
        let entries =
            folder.read_dir().with_context(|| format!("cannot read the agents folder {}", folder.display()))?;
        let mut paths: Vec<_> =
            entries.flatten().map(|entry| entry.path()).filter(|path| is_agent_file(path)).collect();
        paths.sort();
        for path in paths {
            let name = path.display();
            let text =
                std::fs::read_to_string(&path).with_context(|| format!("cannot read {name}; save it as UTF-8"))?;
            let agent = Definition::parse(&text).map_err(|error| anyhow!("{name}: {error}"))?;
            ensure!(
                own.iter().all(|other| other.name != agent.name),
                "{name}: another file already has the name {:?}",
                agent.name
            );
            own.push(agent);
        }
    }
    let mut agents = Definition::built_in();
    agents.retain(|built_in| own.iter().all(|agent| agent.name != built_in.name));
    agents.append(&mut own);
    Ok(agents)
}

fn is_agent_file(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    name.ends_with(".md") && !name.starts_with('.') && name != "readme.md"
}
