//! DSSE envelopes, signed with Ed25519 keys that are kept as PEM.

use base64::{
    Engine,
    engine::general_purpose::{STANDARD_PAD_INDIFFERENT, URL_SAFE_PAD_INDIFFERENT},
    prelude::BASE64_STANDARD,
};
use ed25519_dalek::{
    Signature, Signer, SigningKey, VerifyingKey,
    pkcs8::{
        DecodePrivateKey, DecodePublicKey, EncodePrivateKey, EncodePublicKey, KeypairBytes, spki::der::pem::LineEnding,
    },
};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use utoipa::ToSchema;

use crate::domain::{Digest, InvalidInput};

/// JSON that can be signed. The signature covers its type, so one kind never passes for another.
pub trait Payload: Serialize + DeserializeOwned {
    const TYPE: &str;
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Envelope {
    pub payload_type: String,
    /// Base64 of the JSON that is signed.
    pub payload: String,
    pub signatures: Vec<EnvelopeSignature>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct EnvelopeSignature {
    /// SHA-256 of the public key's 32 bytes.
    #[serde(default)]
    pub keyid: String,
    pub sig: String,
}

#[derive(Debug, thiserror::Error)]
pub enum Unverified {
    #[error("it is signed by none of the given keys; it names the key {0}")]
    OtherKey(String),
    #[error("its signature does not match its content")]
    Altered,
    #[error("its payload is not a valid {0}")]
    Malformed(&'static str),
}

/// DSSE lets a signer use either alphabet of base64.
fn decode(text: &str) -> Option<Vec<u8>> {
    STANDARD_PAD_INDIFFERENT.decode(text).or_else(|_| URL_SAFE_PAD_INDIFFERENT.decode(text)).ok()
}

impl Envelope {
    /// The payload, and the id of the trusted key that signed it.
    pub fn open<P: Payload>(&self, trusted: &[PublicKey]) -> Result<(P, String), Unverified> {
        let payload = decode(&self.payload).ok_or(Unverified::Altered)?;
        let message = signed_bytes(&self.payload_type, &payload);
        let read = |signature: &EnvelopeSignature| Signature::from_slice(&decode(&signature.sig)?).ok();
        let signatures: Vec<_> = self.signatures.iter().filter_map(read).collect();
        match trusted.iter().find(|key| signatures.iter().any(|sig| key.0.verify_strict(&message, sig).is_ok())) {
            Some(key) => Ok((self.unverified()?, key.id())),
            // A key id is not signed, so it only chooses the message.
            None if trusted.iter().any(|key| self.names(key)) => Err(Unverified::Altered),
            None => {
                Err(self.signatures.first().map_or(Unverified::Altered, |by| Unverified::OtherKey(by.keyid.clone())))
            }
        }
    }

    /// The payload, on nobody's word.
    pub fn unverified<P: Payload>(&self) -> Result<P, Unverified> {
        let payload = decode(&self.payload).filter(|_| self.payload_type == P::TYPE);
        payload.and_then(|payload| serde_json::from_slice(&payload).ok()).ok_or(Unverified::Malformed(P::TYPE))
    }

    pub fn names(&self, key: &PublicKey) -> bool {
        self.signatures.iter().any(|signature| signature.keyid == key.id())
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        serde_json::to_vec(self).expect("an envelope is only text")
    }
}

/// DSSE's pre-authentication encoding.
fn signed_bytes(payload_type: &str, payload: &[u8]) -> Vec<u8> {
    [format!("DSSEv1 {} {payload_type} {} ", payload_type.len(), payload.len()).as_bytes(), payload].concat()
}

fn tidy(pem: &str) -> String {
    pem.lines().map(str::trim).filter(|line| !line.is_empty()).flat_map(|line| [line, "\n"]).collect()
}

#[derive(Clone)]
pub struct PublicKey(VerifyingKey);

impl PublicKey {
    pub fn from_pem(pem: &str) -> Result<Self, InvalidInput> {
        VerifyingKey::from_public_key_pem(&tidy(pem)).map(Self).map_err(|_| match pem.contains("PRIVATE KEY") {
            true => "it is a private key; give the public one, such as signing.pub".into(),
            false => "it is not an Ed25519 public key in PEM, such as a server's keys/signing.pub".into(),
        })
    }

    /// One key or more. Text between them is a comment.
    pub fn all_in(text: &str) -> Result<Vec<Self>, InvalidInput> {
        let text = tidy(text);
        let block = |start: usize| text[start..].split_inclusive("END PUBLIC KEY-----\n").next().unwrap_or_default();
        // Only at the start of a line, so that a key which was commented out is not trusted.
        let starts = text.match_indices("-----BEGIN").map(|(start, _)| start);
        let starts = starts.filter(|start| *start == 0 || text[..*start].ends_with('\n'));
        let keys = starts.map(|start| Self::from_pem(block(start))).collect::<Result<Vec<_>, _>>()?;
        if keys.is_empty() { Self::from_pem(&text).map(|key| vec![key]) } else { Ok(keys) }
    }

    pub fn to_pem(&self) -> String {
        self.0.to_public_key_pem(LineEnding::LF).expect("every Ed25519 key has an encoding")
    }

    pub fn id(&self) -> String {
        Digest::of(self.0.as_bytes()).to_string()
    }
}

pub struct PrivateKey(SigningKey);

impl PrivateKey {
    pub fn generate() -> Self {
        Self(SigningKey::from_bytes(&rand::random()))
    }

    pub fn from_pem(pem: &str) -> Result<Self, InvalidInput> {
        let cure = "it is not an Ed25519 private key in PEM; `openssl genpkey -algorithm ed25519` makes one";
        SigningKey::from_pkcs8_pem(&tidy(pem)).map(Self).map_err(|_| cure.into())
    }

    pub fn to_pem(&self) -> String {
        // OpenSSL 3.0 cannot read the form that also holds the public key.
        let bytes = KeypairBytes { secret_key: self.0.to_bytes(), public_key: None };
        bytes.to_pkcs8_pem(LineEnding::LF).expect("every Ed25519 key has an encoding").to_string()
    }

    pub fn public(&self) -> PublicKey {
        PublicKey(self.0.verifying_key())
    }

    pub fn sign<P: Payload>(&self, payload: &P) -> Envelope {
        let payload = serde_json::to_vec(payload).expect("payloads have only text keys");
        let sig = BASE64_STANDARD.encode(self.0.sign(&signed_bytes(P::TYPE, &payload)).to_bytes());
        Envelope {
            payload_type: P::TYPE.to_owned(),
            payload: BASE64_STANDARD.encode(payload),
            signatures: vec![EnvelopeSignature { keyid: self.public().id(), sig }],
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    impl Payload for String {
        const TYPE: &'static str = "text";
    }

    #[test]
    fn an_envelope_opens_in_either_alphabet_with_or_without_padding() {
        let key = PrivateKey::generate();
        let signed = serde_json::to_string(&key.sign(&"???>>>???>>".to_owned())).unwrap();
        let url_safe = signed.replace('+', "-").replace('/', "_");
        assert_ne!(signed, url_safe);
        for text in [url_safe.replace('=', ""), url_safe, signed] {
            let envelope: Envelope = serde_json::from_str(&text).unwrap();
            assert_eq!(envelope.open::<String>(&[key.public()]).unwrap().0, "???>>>???>>");
        }
    }
}
