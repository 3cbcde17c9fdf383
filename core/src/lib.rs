//! Synapse's DocType engine: metadata, documents, permissions and queries.
//!
//! A [`Site`] hands out transactions. Every call on a [`Tx`] takes the [`Actor`] it is made for.
//! An [`App`] adds DocTypes, hooks, operations, reports, custom tools and jobs.
//!
//! What these pages show is the API for apps, and later versions keep it. What is marked
//! `#[doc(hidden)]`, or names such an item, is for Synapse's own crates and may change in any
//! release. [`Query`] and [`Aggregation`] may gain fields, so end a literal of one with `..`.

mod account;
mod app;
mod attached;
mod calendar;
mod change;
mod db;
mod document;
mod error;
mod export;
mod expression;
mod import;
mod mail;
mod meta;
mod permission;
mod query;
mod recorder;
mod savepoint;
mod script;
mod search;
#[doc(hidden)]
pub mod secret;
#[doc(hidden)]
pub mod sheet;
mod site;
mod sql;
mod store;
mod system;
mod text;
mod tx;
mod unbroken;
mod value;
mod workflow;
mod write;

pub use app::{
    App, Arguments, Chart, ChartKind, Column, Context, CustomTool, Event, Figure, Operation,
    Parameter, Report, ReportContext, ReportOutput, ReportRow, Series, ToolContext,
};
pub use calendar::DateStyle;
pub use document::Document;
pub use error::{Error, ErrorKind, Fault, Result};
pub use meta::{Field, FieldType, Meta, Table};
pub use permission::{Action, Actor, FieldAccess, Right, User, Visible};
pub use query::{Aggregation, Interval, Page, Period, Query, Row};
pub use rust_decimal::Decimal;
pub use site::Site;
pub use text::fold;
pub use tx::Tx;
pub use value::{Format, Value};
pub use write::{Edit, Saved};

// For Synapse's own crates.
#[doc(hidden)]
pub use self::{
    account::{Enrolment, PasswordLink},
    app::{FolderApp, Installation, InstalledApp},
    attached::{
        FieldChange, Happening, History, HistoryEntry, Recipient, Revision, RowFate, RowRevision,
    },
    change::Change,
    db::{Cells, Conn, SqlProtection},
    export::{ExportFormat, csv_head, csv_lines},
    import::{Fixture, FixtureFile, Imported},
    mail::{Letter, Mail, MailState},
    permission::{
        Ceiling, Explanation, FieldRuling, FieldState, Origin, Reason, Restricted, Restriction,
        Rights, Ruling, ToolHost, Verdict,
    },
    savepoint::Savepoint,
    script::Capability,
    search::{Hit, Hits},
    site::{Backup, LogFormat, Signer, SiteOptions, VerifiedPassword},
    sql::{Sql, SqlRows},
    text::suggest,
    tx::Settings,
    workflow::{Inbox, Waiting},
    write::{Preview, Reversal, Reversed, Undoing},
};

/// A JSON value.
pub type Json = serde_json::Value;
/// A JSON object, such as the values of a document by field name.
pub type Object = serde_json::Map<String, Json>;
