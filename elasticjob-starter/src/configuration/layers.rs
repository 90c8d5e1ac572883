//! Puts in order the documents that apply: base files, their imports, then profile files.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    rc::Rc,
    sync::Arc,
};

use super::{Configuration, Findings, document::Document, files, profiles, tree::Node};

pub(super) struct Layers<'a> {
    /// Holds the variables, and no files yet.
    environment: &'a Configuration,
    findings: &'a Findings,
    candidates: Vec<PathBuf>,
    inline: Vec<Rc<Document>>,
    parsed: HashMap<PathBuf, Vec<Rc<Document>>>,
}

/// The documents that apply under some profiles, weakest first.
#[derive(Default)]
pub(super) struct Selection {
    pub documents: Vec<Rc<Document>>,
    pub files: Vec<PathBuf>,
    pub profiles: Vec<String>,
    included: Vec<String>,
}

impl<'a> Layers<'a> {
    pub fn new(
        environment: &'a Configuration,
        findings: &'a Findings,
        candidates: Vec<PathBuf>,
        inline: Vec<Document>,
    ) -> Self {
        let inline = inline.into_iter().map(Rc::new).collect();
        Self { environment, findings, candidates, inline, parsed: HashMap::new() }
    }

    /// A profile's document may include more profiles, so this selects until none is added.
    pub fn settle(mut self) -> Selection {
        let plain = self.select(None);
        let base = self.view(&plain.documents);
        let spring = base.section("spring", self.findings);
        let active = profiles::active(&spring);
        let mut included = plain.included;
        included.extend(profiles::names(&spring, "profiles.include"));
        loop {
            let profiles = profiles::with_groups(&spring, &included, &active);
            let selection = self.select(Some(&profiles));
            if selection.included.iter().all(|name| profiles.contains(name)) {
                return Selection { profiles, ..selection };
            }
            included.extend(selection.included);
        }
    }

    fn select(&mut self, profiles: Option<&[String]>) -> Selection {
        let mut selection = Selection::default();
        let candidates = self.candidates.clone();
        self.add_files(&candidates, profiles, &mut selection);
        for document in self.inline.clone() {
            self.add_document(document, Path::new(""), profiles, &mut selection);
        }
        selection
    }

    fn add_files(
        &mut self,
        bases: &[PathBuf],
        profiles: Option<&[String]>,
        selection: &mut Selection,
    ) {
        let of_profile = |profile| bases.iter().map(move |base| files::of_profile(base, profile));
        let variants = profiles.unwrap_or_default().iter().map(String::as_str).flat_map(of_profile);
        for path in bases.iter().cloned().chain(variants).filter(|path| files::is_present(path)) {
            let identity = path.canonicalize().unwrap_or_else(|_| path.clone());
            if selection.files.contains(&identity) {
                continue;
            }
            selection.files.push(identity.clone());
            let findings = self.findings;
            let documents = self.parsed.entry(identity).or_insert_with(|| {
                let documents = findings.noted(files::read(&path));
                documents.into_iter().map(Rc::new).collect()
            });
            for document in documents.clone() {
                self.add_document(document, path.parent().unwrap_or(&path), profiles, selection);
            }
        }
    }

    fn add_document(
        &mut self,
        document: Rc<Document>,
        directory: &Path,
        profiles: Option<&[String]>,
        selection: &mut Selection,
    ) {
        // What a document says about itself no variable overrides, though one may fill a placeholder.
        let view = self.view(std::slice::from_ref(&document));
        let mut spring = view.section("spring", self.findings);
        spring.place.variables.clear();
        if !profiles::applies(&spring, profiles) {
            return;
        }
        selection.documents.push(document);
        selection.included.extend(profiles::names(&spring, "profiles.include"));
        let origin = spring.section("config.import").origin();
        for location in spring.list("config.import") {
            let scheme = location.trim_start_matches("optional:").split_once(':');
            if let Some((scheme, _)) =
                scheme.filter(|(name, _)| name.len() > 1 && !["file", "classpath"].contains(name))
            {
                spring.warn(
                    "config.import",
                    format_args!("`{scheme}:` is ignored; only files are imported"),
                );
                continue;
            }
            let imported = files::candidates_at_location(&location, directory, &origin);
            self.add_files(&self.findings.noted(imported), profiles, selection);
        }
    }

    /// The variables over these documents, without the `elasticjob` tree, which may be large.
    fn view(&self, documents: &[Rc<Document>]) -> Configuration {
        let tree = Node::merged(documents.iter().map(|document| document.without("elasticjob")));
        Configuration { tree: Arc::new(tree), ..self.environment.clone() }
    }
}
