//! Chooses the sources of a [`Configuration`] and loads them.

use std::{
    env, fmt,
    path::{Path, PathBuf},
    rc::Rc,
};

use super::{
    ConfigError, Configuration, Findings, Origin, files, foreign, layers::Layers, tree::Node,
    variables::Variable, yaml,
};

/// Says where a [`Configuration`] comes from.
///
/// Weakest first: files, their profile files, inline YAML, other sources, variables.
#[derive(Clone)]
#[must_use]
pub struct Loader {
    is_sealed: bool,
    paths: Vec<PathBuf>,
    inline: Vec<String>,
    sources: Vec<Box<dyn ::config::Source + Send + Sync>>,
    variables: Vec<Variable>,
}

impl Loader {
    /// Reads the environment, and `application.yml` beside the binary and in the working directory
    /// unless `ELASTICJOB_CONFIG` or [`path`](Self::path) names another place.
    pub fn new() -> Self {
        Self { is_sealed: false, ..Self::sealed() }
    }

    /// Reads only what it is given, and never the environment of the process.
    pub fn sealed() -> Self {
        let (paths, inline, sources, variables) = Default::default();
        Self { is_sealed: true, paths, inline, sources, variables }
    }

    /// Reads this file, or `application.yml` in this directory, in place of a search. It must exist.
    pub fn path(mut self, path: impl Into<PathBuf>) -> Self {
        self.paths.push(path.into());
        self
    }

    /// Adds YAML text.
    pub fn yaml(mut self, text: impl Into<String>) -> Self {
        self.inline.push(text.into());
        self
    }

    /// Adds a source of the `config` crate, such as a TOML file or a secret store.
    pub fn source(mut self, source: impl ::config::Source + Send + Sync + 'static) -> Self {
        self.sources.push(Box::new(source));
        self
    }

    /// Acts as if the environment held this variable.
    pub fn variable(mut self, name: &str, value: &str) -> Self {
        self.variables.retain(|variable| &*variable.name != name);
        self.variables.push(Variable::new(name, value));
        self
    }

    /// Reads and layers everything. What the values mean is checked when they are read.
    pub fn load(self) -> Result<Configuration, ConfigError> {
        let findings = Findings::default();
        let mut configuration = Configuration {
            tree: Node::root().into(),
            variables: self.environment(&findings).into(),
            searched: Vec::new(),
            files: Vec::new(),
            profiles: Vec::new(),
            warnings: Vec::new(),
        };
        let candidates = self.named_files(&configuration, &findings).unwrap_or_else(|| {
            configuration.searched =
                if self.is_sealed { Vec::new() } else { files::default_directories() };
            configuration
                .searched
                .iter()
                .flat_map(|directory| files::candidates_in(directory))
                .collect()
        });
        let inline = self
            .inline
            .iter()
            .flat_map(|text| findings.noted(yaml::parse(&"inline YAML".into(), text)));
        let foreign = self
            .sources
            .iter()
            .flat_map(|source| findings.noted(foreign::read(&**source).map(|one| vec![one])));
        let selection =
            Layers::new(&configuration, &findings, candidates, inline.chain(foreign).collect())
                .settle();
        configuration.warnings = findings.finish()?.warnings().to_vec();
        let documents = selection.documents.into_iter().map(Rc::unwrap_or_clone);
        configuration.tree = Node::merged(documents).into();
        Ok(Configuration { files: selection.files, profiles: selection.profiles, ..configuration })
    }

    fn environment(&self, findings: &Findings) -> Vec<Variable> {
        let mut variables = self.variables.clone();
        for (name, value) in (!self.is_sealed).then(env::vars_os).into_iter().flatten() {
            let name = name.to_string_lossy();
            match value.to_str() {
                _ if self.variables.iter().any(|given| *given.name == name) => {}
                Some(text) => variables.push(Variable::new(&name, text)),
                None if name.starts_with("ELASTICJOB_") => {
                    findings.error(&Origin::Variable(name.into()), "the value is not UTF-8");
                }
                None => {}
            }
        }
        variables.sort_by(|a, b| a.name.cmp(&b.name));
        variables
    }

    /// The files at the paths that code or a variable names, if either does.
    fn named_files(
        &self,
        environment: &Configuration,
        findings: &Findings,
    ) -> Option<Vec<PathBuf>> {
        if !self.paths.is_empty() {
            let found = self.paths.iter().map(|path| files::candidates_at(path, &Origin::Default));
            return Some(found.flat_map(|found| findings.noted(found)).collect());
        }
        let root = environment.section("", findings);
        ["elasticjob.config", "spring.config.location"].into_iter().find_map(|key| {
            let (locations, origin) = (root.list(key), root.section(key).origin());
            let found = locations
                .iter()
                .map(|at| files::candidates_at_location(at, Path::new(""), &origin));
            (!locations.is_empty()).then(|| found.flat_map(|found| findings.noted(found)).collect())
        })
    }
}

impl Default for Loader {
    fn default() -> Self {
        Self::new()
    }
}

// Inline text and variables may hold secrets.
impl fmt::Debug for Loader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Loader")
            .field("is_sealed", &self.is_sealed)
            .field("paths", &self.paths)
            .finish_non_exhaustive()
    }
}
