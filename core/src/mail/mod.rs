//! Email. A letter commits with what it tells of, and is sent afterwards by whichever node claims it.

mod outbox;
mod sender;
mod server;
mod status;
mod table;

pub use self::outbox::Letter;
use self::server::Server;
pub use self::status::{Mail, MailState};
use crate::{Action, Actor, App, Error, Event, Result, Settings, Site, Tx};

const SETTINGS: &str = "Email Settings";

pub(crate) fn hooks(app: App) -> App {
    app.hook(SETTINGS, Event::Validate, |cx, doc| {
        Box::pin(async move { Server::read(cx.tx, &cx.system(), doc).map(drop) })
    })
    .hook(SETTINGS, Event::OnUpdate, |cx, _| Box::pin(outbox::retry_now(cx.tx.db())))
    .job("prune_mail", |site, _| Box::pin(outbox::prune(site)))
}

/// The server, if email is on.
struct Configured(Option<Server>);

impl Settings for Configured {
    async fn load(tx: &Tx, system: &Actor) -> Result<Self> {
        let doc = tx.get(system, SETTINGS, SETTINGS).await?;
        Server::read(tx, system, &doc).map(Self)
    }
}

#[doc(hidden)]
impl Tx {
    /// Whether email is set up and on.
    pub async fn sends_mail(&self) -> Result<bool> {
        Ok(self.settings::<Configured>().await?.0.is_some())
    }
}

#[doc(hidden)]
impl Site {
    /// Sends one letter past the outbox, for an actor who may change the settings. It fails with
    /// what the server answered.
    pub async fn send_test_mail(&self, actor: &Actor, to: &str) -> Result<()> {
        // Only a write can prove that right. It ends on this line, before anything is sent.
        self.write().await?.edit(actor, SETTINGS, SETTINGS, Action::Write).await?;
        let configured = self.read().await?.settings::<Configured>().await?;
        let server = configured.0.as_ref().ok_or_else(switched_off)?;
        let text = format!("{} can send email.", self.public_url());
        let sent = server.send(self, &crate::secret::ordered_name(), to, "A test", text).await;
        sent.map_err(|failure| Error::input(failure.cause))
    }
}

pub(crate) fn switched_off() -> Error {
    Error::invalid("This site sends no email. Switch it on in Email Settings.")
}
