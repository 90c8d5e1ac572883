//! YAML, read as events so that every value keeps its text and its line.

use std::{
    collections::{HashMap, HashSet},
    rc::Rc,
    sync::Arc,
};

use elasticjob_core::settings::loose;
use saphyr_parser::{Event, Parser, ScalarStyle, ScanError};

use super::{
    Origin, Problem,
    document::{Document, Step, check_depth, steps},
};

/// What a file may grow to once its aliases are expanded.
const MAX_EXPANDED_BYTES: usize = 32 << 20;
/// What each value counts for beside its text, so that empty ones are not free.
const BYTES_PER_VALUE: usize = 64;

pub(super) fn parse(file: &Arc<str>, text: &str) -> Result<Vec<Document>, Problem> {
    let mut reader = Reader { file, anchors: HashMap::new(), open: Vec::new(), expanded_bytes: 0 };
    let mut documents = Vec::new();
    for event in Parser::new_from_str(text) {
        let (event, span) = event.map_err(|error| syntax_error(file, text, &error))?;
        if let Some(root) = reader.accept(event, span.start.line())? {
            documents.push(reader.document(&root)?);
        }
    }
    Ok(documents)
}

fn syntax_error(file: &Arc<str>, text: &str, error: &ScanError) -> Problem {
    let line = error.marker().line();
    // The parser may only notice a missing separator on the next line.
    let mut suspects = text.lines().zip(1..=line).skip(line.saturating_sub(2));
    if let Some((c, line)) = suspects.find_map(|(text, line)| Some((lookalike(text)?, line))) {
        return lookalike_problem(&Origin::Line { file: file.clone(), line }, c);
    }
    let written = text.lines().nth(line.saturating_sub(1)).unwrap_or_default();
    let fix = if written.trim_start_matches(' ').starts_with('\t') {
        "indent with spaces, not tabs"
    } else if written.contains(": *") {
        "put a value that starts with `*` in quotes"
    } else {
        "check the indentation, and put values that hold `: ` or start with a symbol in quotes"
    };
    let origin = Origin::Line { file: file.clone(), line };
    Problem::new(&origin, format_args!("not valid YAML ({}); {fix}", error.info()))
}

/// What web pages and input methods put in place of a space or colon, before a line's value begins.
fn lookalike(line: &str) -> Option<char> {
    let key = line.split(": ").next()?.split('#').next()?;
    key.chars().find(|&c| c == '：' || (c.is_whitespace() && !c.is_ascii()))
}

fn lookalike_problem(origin: &Origin, c: char) -> Problem {
    let meant = if c.is_whitespace() { "space" } else { "colon" };
    let message = format_args!(
        "U+{:04X} looks like a {meant}, but YAML does not take it for one; type a plain one",
        u32::from(c)
    );
    Problem::new(origin, message)
}

/// Aliases share their target, and its size is known, so a bomb is refused before it expands.
struct Node {
    content: Content,
    line: usize,
    depth: usize,
    bytes: usize,
}

enum Content {
    Text(Arc<str>),
    List(Vec<Rc<Node>>),
    Map(Vec<Entry>),
}

#[derive(Clone)]
struct Entry {
    key: Arc<str>,
    line: usize,
    value: Rc<Node>,
}

struct OpenCollection {
    anchor: usize,
    line: usize,
    items: Vec<Rc<Node>>,
}

struct Reader<'a> {
    file: &'a Arc<str>,
    anchors: HashMap<usize, Rc<Node>>,
    open: Vec<OpenCollection>,
    expanded_bytes: usize,
}

impl Reader<'_> {
    /// Returns a document's root once it is complete.
    fn accept(&mut self, event: Event<'_>, line: usize) -> Result<Option<Rc<Node>>, Problem> {
        let node = match event {
            Event::Scalar(text, style, anchor, _) => {
                let is_null =
                    style == ScalarStyle::Plain && matches!(&*text, "~" | "null" | "Null" | "NULL");
                let text = if is_null { "" } else { &text };
                let bytes = BYTES_PER_VALUE + text.len();
                self.spend(bytes, line)?;
                self.anchor(
                    anchor,
                    Node { content: Content::Text(text.into()), line, depth: 0, bytes },
                )
            }
            Event::Alias(anchor) => {
                let target = self.anchors.get(&anchor).cloned();
                let target =
                    target.ok_or_else(|| self.problem(line, "an alias refers to itself"))?;
                self.spend(target.bytes, line)?;
                target
            }
            Event::SequenceStart(anchor, _) | Event::MappingStart(anchor, _) => {
                self.open.push(OpenCollection { anchor, line, items: Vec::new() });
                return check_depth(self.open.len(), &self.origin(line)).map(|()| None);
            }
            Event::SequenceEnd => self.close(|_, items| Ok(Content::List(items)))?,
            Event::MappingEnd => {
                self.close(|reader, items| reader.entries(&items).map(Content::Map))?
            }
            _ => return Ok(None),
        };
        match self.open.last_mut() {
            Some(parent) => parent.items.push(node),
            None => return Ok(Some(node)),
        }
        Ok(None)
    }

    fn close(
        &mut self,
        content: impl FnOnce(&Self, Vec<Rc<Node>>) -> Result<Content, Problem>,
    ) -> Result<Rc<Node>, Problem> {
        let OpenCollection { anchor, line, items } =
            self.open.pop().expect("the parser pairs each end with a start");
        let depth = 1 + items.iter().map(|item| item.depth).max().unwrap_or(0);
        let bytes = BYTES_PER_VALUE + items.iter().map(|item| item.bytes).sum::<usize>();
        check_depth(depth, &self.origin(line))?;
        let content = content(self, items)?;
        Ok(self.anchor(anchor, Node { content, line, depth, bytes }))
    }

    /// Pairs keys with values, and adds what `<<` brings in unless the key is already there.
    fn entries(&self, items: &[Rc<Node>]) -> Result<Vec<Entry>, Problem> {
        let (mut entries, mut merged) = (Vec::new(), Vec::new());
        for [key, value] in items.as_chunks().0 {
            match (&key.content, &value.content) {
                (Content::Text(name), Content::List(maps)) if &**name == "<<" => {
                    merged.extend(maps)
                }
                (Content::Text(name), _) if &**name == "<<" => merged.push(value),
                (Content::Text(name), _) => {
                    // Indented with these, a key would land in another tree and be ignored.
                    if let Some(c) =
                        name.chars().next().filter(|c| c.is_whitespace() && !c.is_ascii())
                    {
                        return Err(lookalike_problem(&self.origin(key.line), c));
                    }
                    entries.push(Entry { key: name.clone(), line: key.line, value: value.clone() });
                }
                _ => {
                    let message = "a key must be text; put it, or a `{{...}}` value, in quotes";
                    return Err(self.problem(key.line, message));
                }
            }
        }
        for map in merged {
            let Content::Map(inherited) = &map.content else {
                return Err(self.problem(map.line, "`<<` takes an alias of a block of keys"));
            };
            let own: HashSet<_> = entries.iter().map(|entry| loose(&entry.key)).collect();
            entries.extend(
                inherited.iter().filter(|entry| !own.contains(&loose(&entry.key))).cloned(),
            );
        }
        Ok(entries)
    }

    fn anchor(&mut self, anchor: usize, node: Node) -> Rc<Node> {
        let node = Rc::new(node);
        if anchor != 0 {
            self.anchors.insert(anchor, node.clone());
        }
        node
    }

    fn spend(&mut self, bytes: usize, line: usize) -> Result<(), Problem> {
        self.expanded_bytes += bytes;
        if self.expanded_bytes <= MAX_EXPANDED_BYTES {
            return Ok(());
        }
        let limit = MAX_EXPANDED_BYTES >> 20;
        let message = format!(
            "the file and its aliases expand to more than {limit} MiB; move shared settings to \
             elasticjob.defaults"
        );
        Err(self.problem(line, &message))
    }

    fn document(&self, root: &Node) -> Result<Document, Problem> {
        let mut document = Document::new();
        match &root.content {
            Content::Map(_) => self.flatten(root, root.line, &mut Vec::new(), &mut document)?,
            Content::Text(text) if text.is_empty() => {}
            _ => {
                let message = "expected `key: value` lines; `key=value` lines need a file name \
                               that ends in .properties";
                return Err(self.problem(root.line, message));
            }
        }
        Ok(document)
    }

    fn flatten(
        &self,
        node: &Node,
        line: usize,
        path: &mut Vec<(Step, usize)>,
        document: &mut Document,
    ) -> Result<(), Problem> {
        let depth = path.len();
        check_depth(depth, &self.origin(line))?;
        let text = match &node.content {
            Content::Map(entries) if !entries.is_empty() => {
                return entries.iter().try_for_each(|entry| {
                    path.truncate(depth);
                    path.extend(steps(&entry.key).into_iter().map(|step| (step, entry.line)));
                    self.flatten(&entry.value, entry.line, path, document)
                });
            }
            Content::List(items) if !items.is_empty() => {
                return items.iter().enumerate().try_for_each(|(index, item)| {
                    path.truncate(depth);
                    path.push((Step::Index(index), item.line));
                    self.flatten(item, item.line, path, document)
                });
            }
            Content::Text(text) => text.clone(),
            Content::Map(_) | Content::List(_) => Arc::default(),
        };
        let path = path.iter().map(|(step, line)| (step.clone(), self.origin(*line)));
        document.add(path, text, self.origin(line));
        Ok(())
    }

    fn origin(&self, line: usize) -> Origin {
        Origin::Line { file: self.file.clone(), line }
    }

    fn problem(&self, line: usize, message: &str) -> Problem {
        Problem::new(&self.origin(line), message)
    }
}
