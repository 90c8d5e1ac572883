//! Sources of the `config` crate, through which other formats and stores come in.

use std::sync::Arc;

use ::config::{Source, Value, ValueKind};

use super::{
    Origin, Problem,
    document::{Document, Step, check_depth, steps},
};

pub(super) fn read(source: &dyn Source) -> Result<Document, Problem> {
    let origin = Origin::Source("configuration source".into());
    let table = source.collect().map_err(|error| Problem::new(&origin, error))?;
    let mut document = Document::new();
    flatten(Value::new(None, table), Vec::new(), &origin, &mut document)?;
    Ok(document)
}

fn flatten(
    value: Value,
    path: Vec<Step>,
    outer: &Origin,
    document: &mut Document,
) -> Result<(), Problem> {
    let origin = value.origin().map_or_else(|| outer.clone(), |name| Origin::Source(name.into()));
    check_depth(path.len(), &origin)?;
    let children: Vec<_> = match value.kind {
        ValueKind::Table(table) => {
            table.into_iter().map(|(key, child)| (steps(&key), child)).collect()
        }
        ValueKind::Array(items) if !items.is_empty() => {
            (0..).map(|index| vec![Step::Index(index)]).zip(items).collect()
        }
        _ => {
            let text = value.into_string().map_or_else(|_| Arc::default(), Arc::from);
            document.add_at(path, text, &origin);
            return Ok(());
        }
    };
    children.into_iter().try_for_each(|(below, child)| {
        flatten(child, [path.clone(), below].concat(), &origin, document)
    })
}
