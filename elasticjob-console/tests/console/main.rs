//! The `elasticjob` command and the web console, against live clusters.

mod access;
mod api;
mod browser;
mod cli;
mod cluster;
mod command;
mod history;
mod http;
mod looks;
mod walk;
