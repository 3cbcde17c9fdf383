//! Private attachments. A File document describes each, and a fixed table holds its bytes.

use sea_orm::sea_query::{Expr, ExprTrait};
use serde_json::json;

use super::{FILE, Subject};
use crate::meta::slot;
use crate::store::file_bytes;
use crate::text::quote;
use crate::{Action, Actor, Edit, Error, Page, Query, Result, Row, Tx, secret};

const LONGEST_NAME: usize = 255;

const SHOWN: [&str; 7] =
    ["name", "owner", "creation", "file_name", "file_url", "file_size", "attached_to_field"];

#[doc(hidden)]
impl Tx {
    /// Attaches a file to a document that the actor may write, and gives the File's name. One that
    /// is attached to a `field` (for a row's, `table.field`) is hidden wherever that field is. The
    /// field's value is not changed.
    pub async fn attach(
        &mut self,
        actor: &Actor,
        doctype: &str,
        name: &str,
        field: Option<&str>,
        file_name: &str,
        bytes: &[u8],
    ) -> Result<String> {
        let edit = self.open_for_files(actor, doctype, name).await?;
        check_field(&edit, field)?;
        check_file_name(file_name)?;
        let most = self.site.options().max_file_bytes;
        if bytes.len() > most {
            let message = format!("A file may have at most {most} bytes (max_file_bytes).");
            return Err(Error::past_limit(message));
        }
        let file = secret::ordered_name();
        let values = json!({
            "file_name": file_name,
            "file_url": format!("/private/files/{file}"),
            "file_size": bytes.len(),
            "content_hash": secret::digest(bytes),
            "attached_to_field": field,
        });
        let mut record = self.create(&actor.elevated(), FILE.doctype)?;
        record.doc.values[slot::NAME] = file.as_str().into();
        record.doc.has_generated_name = true;
        record.set(&FILE.of(&edit.doc.meta, edit.doc.name(), values))?;
        self.finish(record).await?;
        file_bytes::write(&self.conn, &file, bytes).await.map(|()| file)
    }

    /// Fails where [`attach`](Self::attach) would, whatever the bytes.
    pub async fn check_attach(
        &self,
        actor: &Actor,
        doctype: &str,
        name: &str,
        file_name: &str,
    ) -> Result<()> {
        self.open_for_files(actor, doctype, name).await?;
        check_file_name(file_name)
    }

    /// Removes a file. It needs what attaching it would.
    pub async fn detach(
        &mut self,
        actor: &Actor,
        doctype: &str,
        name: &str,
        file: &str,
    ) -> Result<()> {
        let edit = self.open_for_files(actor, doctype, name).await?;
        let (name, access) = (edit.doc.name().to_owned(), edit.input.access.clone());
        let record = self.file(&Subject { meta: &edit.doc.meta, name, access }, file).await?;
        check_field(&edit, record.get("attached_to_field").as_text())?;
        let file = record.get("name").to_text();
        let files = self.schema().get(FILE.doctype)?;
        file_bytes::delete(&self.conn, files, Expr::col("name").eq(&file)).await?;
        self.delete(&actor.elevated(), FILE.doctype, &file).await.map(drop)
    }

    /// The files of a document, newest first.
    pub async fn files(&self, actor: &Actor, doctype: &str, name: &str) -> Result<Page> {
        let subject = self.subject(actor, doctype, name).await?;
        let query = Query::new(json!({"attached_to_field": subject.known_fields()}), &SHOWN);
        self.list_attached(&FILE, (subject.meta, &subject.name), query).await
    }

    /// One of the [`files`](Self::files) of a document, and its bytes.
    pub async fn read_file(
        &self,
        actor: &Actor,
        doctype: &str,
        name: &str,
        file: &str,
    ) -> Result<(Row, Vec<u8>)> {
        let subject = self.subject(actor, doctype, name).await?;
        let record = self.file(&subject, file).await?;
        let bytes = file_bytes::read(&self.conn, &record.get("name").to_text()).await?;
        // It may have been removed between the two statements.
        if record.get("file_size").as_int() != i64::try_from(bytes.len()).ok() {
            return Err(no_such_file(&subject, file));
        }
        Ok((record, bytes))
    }

    /// A file by its name alone, if the actor may read the document that it belongs to.
    pub async fn open_file(&self, actor: &Actor, file: &str) -> Result<(Row, Vec<u8>)> {
        match self.file_owner(actor, file).await? {
            Some((doctype, name)) => self.read_file(actor, &doctype, &name, file).await,
            None => Err(Error::not_found(format!("There is no file {}.", quote(file)))),
        }
    }

    /// The DocType and name of the document that a file belongs to, if the actor may read it.
    async fn file_owner(&self, actor: &Actor, file: &str) -> Result<Option<(String, String)>> {
        let query = Query::new(json!({"name": file}), &[FILE.doctype_field, FILE.name_field]);
        let page = self.list(&actor.elevated(), FILE.doctype, &query).await?;
        let Some(record) = page.rows.first() else { return Ok(None) };
        let [doctype, name] =
            [FILE.doctype_field, FILE.name_field].map(|it| record.get(it).to_text());
        Ok(self.find(actor, &doctype, &name).await?.map(|name| (doctype, name)))
    }

    async fn file(&self, subject: &Subject<'_>, file: &str) -> Result<Row> {
        let filters = json!({"name": file, "attached_to_field": subject.known_fields()});
        let query = Query::new(filters, &SHOWN);
        let mut page = self.list_attached(&FILE, (subject.meta, &subject.name), query).await?;
        page.rows.pop().ok_or_else(|| no_such_file(subject, file))
    }

    async fn open_for_files(&self, actor: &Actor, doctype: &str, name: &str) -> Result<Edit> {
        let edit = self.edit(actor, doctype, name, Action::Write).await?;
        if edit.docstatus() == 2 {
            return Err(Error::invalid("The files of a cancelled document never change."));
        }
        Ok(edit)
    }
}

fn check_field(edit: &Edit, field: Option<&str>) -> Result<()> {
    let (access, meta) = (&edit.input.access, &edit.doc.meta);
    let Some(field) = field else { return Ok(()) };
    let Some((table, field)) = field.split_once('.') else {
        return access.check_write(access.known(meta, field)?);
    };
    let table = access.readable_table(meta, table)?;
    access.check_write(&table.field)?;
    access.check_write(access.known(table.require_child()?, field)?)
}

/// The name ends up in a header, and on the disk of whoever downloads the file.
fn check_file_name(name: &str) -> Result<()> {
    let is_plain = !name.trim_matches(['.', ' ']).is_empty()
        && name.chars().count() <= LONGEST_NAME
        && !name.contains(|c: char| c.is_control() || matches!(c, '/' | '\\'));
    if is_plain {
        return Ok(());
    }
    Err(Error::input(format!(
        "{} cannot name a file: a name has 1 to {LONGEST_NAME} characters, and no slash or control character.",
        quote(name)
    )))
}

fn no_such_file(subject: &Subject, file: &str) -> Error {
    let (doctype, name) = (&subject.meta.name, quote(&subject.name));
    Error::not_found(format!("{doctype} {name} has no file {}.", quote(file)))
}
