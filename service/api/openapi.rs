//! What the OpenAPI document says of all routes alike.

use utoipa::{
    PartialSchema, ToSchema,
    openapi::{
        Content, Info, OpenApi, Ref, ResponseBuilder,
        security::{Http, HttpAuthScheme, SecurityRequirement, SecurityScheme},
    },
};

use super::problem;
use crate::app::wire::Problem;

/// A body that is an archive or another file, not JSON.
#[derive(ToSchema)]
#[schema(value_type = String, format = Binary)]
pub struct Binary(#[expect(dead_code, reason = "only its schema is used")] Vec<u8>);

pub fn completed(mut document: OpenApi) -> OpenApi {
    document.info = Info::new("Proctor", env!("CARGO_PKG_VERSION"));
    document.info.description = Some(env!("CARGO_PKG_DESCRIPTION").to_owned());
    let components = document.components.get_or_insert_default();
    components.schemas.insert(Problem::name().into_owned(), Problem::schema());
    components.add_security_scheme("token", SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer)));
    let refusal = ResponseBuilder::new()
        .description("A problem document that names the cause")
        .content(problem::CONTENT_TYPE, Content::new(Some(Ref::from_schema_name(Problem::name()))))
        .build();
    for (_, item) in document.paths.paths.iter_mut().filter(|(path, _)| path.starts_with("/v1/") || *path == "/metrics")
    {
        for operation in [&mut item.get, &mut item.post, &mut item.put, &mut item.delete].into_iter().flatten() {
            operation.security = Some(vec![SecurityRequirement::new("token", Vec::<String>::new())]);
            operation.responses.responses.insert("default".to_owned(), refusal.clone().into());
        }
    }
    document
}
