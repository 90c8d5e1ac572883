//! The registry's nodes, with secrets masked.

use maud::html;

use super::{Page, Refresh, Section, Visit, Window};

const PAGE_SIZE: usize = 500;

pub(super) async fn show(visit: Visit) -> Page {
    let job = visit.query.get_filled("job");
    let operations = visit.console.cluster().await?;
    let (names, nodes) = tokio::try_join!(operations.job_names(), operations.dump(job))?;
    let window = Window::new(&visit, PAGE_SIZE, nodes.len());
    let namespace = format!("/{}/", operations.namespace());
    let content = html! {
        div.heading {
            div {
                h1 { "Registry tree" }
                p.muted {
                    "The nodes under " code { (namespace) }
                    " as they are stored, with secrets masked."
                }
            }
            form.search data-instant {
                select name="job" aria-label="Job" {
                    option value="" { "All jobs" }
                    @for name in &names {
                        option value=(name) selected[job == Some(name)] { (name) }
                    }
                }
                noscript { button.button { "Show" } }
            }
        }
        dl.card #tree {
            @for node in &nodes[window.range.clone()] {
                @if let Some(path) = node.path.strip_prefix(&namespace) {
                    @let (parent, name) =
                        path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
                    div {
                        dt {
                            span.muted { (parent) } (name)
                            @if node.ephemeral { " " span.tag { "ephemeral" } }
                        }
                        dd { (node.value.trim_end()) }
                    }
                }
            }
        }
        (window.pager(&visit, "node"))
    };
    Ok(visit.page(Section::Tree, "Registry tree", Refresh::Never, content))
}
