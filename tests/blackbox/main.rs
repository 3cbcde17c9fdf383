//! Tests of the built `synapse` binary, through its command line and HTTP alone.
//!
//! They are modules of one test binary, because each further binary costs a link.

mod agent;
mod apps;
mod backup;
mod client;
mod commands;
mod databases;
mod desk;
mod email;
mod erp;
mod export;
mod faults;
mod frappe_app;
mod fuzz;
mod kept_sites;
mod nodes;
mod oauth;
mod operations;
mod overload;
mod rest;
mod sheet_import;
mod support;
mod transport;
