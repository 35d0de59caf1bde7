//! The derive macro for Warstep's `State` trait. Use it through `warstep_engine::State`.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{Data, DeriveInput, Fields, Ident, Member, Type, parse_macro_input, parse_quote};

/// Derives the snapshot bytes, the checksum, the field diff and the layout from one declaration.
#[proc_macro_derive(State)]
pub fn derive_state(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    let mut input = parse_macro_input!(input as DeriveInput);
    for parameter in input.generics.type_params_mut() {
        parameter.bounds.push(parse_quote!(::warstep_engine::State));
    }
    let body = match &input.data {
        Data::Struct(data) => for_struct(&Shape::new(quote!(Self), &data.fields)),
        Data::Enum(data) if (1..=256).contains(&data.variants.len()) => {
            let shapes = data.variants.iter().map(|variant| {
                let name = &variant.ident;
                Shape::new(quote!(Self::#name), &variant.fields)
            });
            for_enum(&input.ident, &shapes.collect::<Vec<_>>())
        }
        _ => {
            let message = "State needs a struct, or an enum of 1 to 256 variants";
            return syn::Error::new_spanned(&input.ident, message).to_compile_error().into();
        }
    };
    let (name, description) = (&input.ident, describe_layout(&input));
    let (parameters, arguments, bounds) = input.generics.split_for_impl();
    quote! {
        const _: () = {
            use ::warstep_engine::state as __state;
            #[automatically_derived]
            impl #parameters __state::State for #name #arguments #bounds {
                const CRATE_VERSION: ::core::option::Option<&'static str> =
                    ::core::option_env!("CARGO_PKG_VERSION");

                fn describe(layout: &mut __state::Layout) { #description }

                #body
            }
        };
    }
    .into()
}

/// The body of `State::describe`.
fn describe_layout(input: &DeriveInput) -> TokenStream {
    let describe = |name: &Ident, fields: &Fields| {
        let name = name.to_string();
        let names = fields.members().map(|member| quote!(#member).to_string());
        let types = fields.iter().map(|field| &field.ty);
        quote!(layout.add_name(#name); #(layout.add_field::<#types>(#names);)*)
    };
    match &input.data {
        Data::Struct(data) => describe(&input.ident, &data.fields),
        Data::Enum(data) => {
            data.variants.iter().map(|variant| describe(&variant.ident, &variant.fields)).collect()
        }
        Data::Union(_) => TokenStream::new(),
    }
}

/// A struct or one variant of an enum.
struct Shape<'a> {
    path: TokenStream,
    members: Vec<Member>,
    types: Vec<&'a Type>,
    ours: Vec<Ident>,
    theirs: Vec<Ident>,
}

impl<'a> Shape<'a> {
    fn new(path: TokenStream, fields: &'a Fields) -> Self {
        let bindings =
            |prefix: &str| (0..fields.len()).map(|i| format_ident!("{prefix}{i}")).collect();
        Self {
            path,
            members: fields.members().collect(),
            types: fields.iter().map(|field| &field.ty).collect(),
            ours: bindings("ours"),
            theirs: bindings("theirs"),
        }
    }

    fn pattern(&self, bindings: &[Ident]) -> TokenStream {
        let Self { path, members, .. } = self;
        quote!(#path { #(#members: #bindings),* })
    }

    fn max_size(&self) -> TokenStream {
        let types = &self.types;
        quote!(__state::sum_of(&[#(<#types as __state::State>::MAX_SIZE),*]))
    }

    fn write_arm(&self, tag: &TokenStream) -> TokenStream {
        let (pattern, ours) = (self.pattern(&self.ours), &self.ours);
        quote!(#pattern => { #tag #(__state::State::write(#ours, out);)* })
    }

    fn read(&self) -> TokenStream {
        let Self { path, members, .. } = self;
        quote!(::core::result::Result::Ok(#path { #(#members: __state::State::read(input)?),* }))
    }

    fn diff_arm(&self) -> TokenStream {
        let Self { ours, theirs, .. } = self;
        let (left, right) = (self.pattern(ours), self.pattern(theirs));
        let names = self.members.iter().map(|member| quote!(#member).to_string());
        quote!((#left, #right) => { #(diff.field(#names, #ours, #theirs);)* })
    }
}

fn for_struct(shape: &Shape<'_>) -> TokenStream {
    let members = &shape.members;
    let (write, diff) = (shape.write_arm(&quote!()), shape.diff_arm());
    let mut body = methods(&shape.max_size(), &write, &shape.read(), &diff);
    body.extend(quote! {
        #[inline]
        fn copy_from(&mut self, other: &Self) {
            #(__state::State::copy_from(&mut self.#members, &other.#members);)*
        }
    });
    body
}

fn for_enum(name: &Ident, shapes: &[Shape<'_>]) -> TokenStream {
    let tags: Vec<u8> = (0..=u8::MAX).take(shapes.len()).collect();
    let sizes = shapes.iter().map(Shape::max_size);
    let writes =
        (shapes.iter().zip(&tags)).map(|(shape, tag)| shape.write_arm(&quote!(out.put(&[#tag]);)));
    let reads = shapes.iter().map(Shape::read);
    let diffs = shapes.iter().map(Shape::diff_arm);
    let name = name.to_string();
    methods(
        &quote!(__state::tagged(&[#(#sizes),*])),
        &quote!(#(#writes)*),
        &quote! {
            match <u8 as __state::State>::read(input)? {
                #(#tags => #reads,)*
                _ => ::core::result::Result::Err(__state::DecodeError::Invalid(#name)),
            }
        },
        &quote!(#(#diffs)* _ => diff.values(self, other),),
    )
}

fn methods(
    size: &TokenStream,
    write: &TokenStream,
    read: &TokenStream,
    diff: &TokenStream,
) -> TokenStream {
    quote! {
        const MAX_SIZE: ::core::option::Option<usize> = #size;

        #[inline(always)]
        fn write(&self, out: &mut impl __state::Sink) {
            match self { #write }
        }

        #[inline]
        fn read(input: &mut __state::Reader<'_>) -> ::core::result::Result<Self, __state::DecodeError> {
            #read
        }

        fn diff(&self, other: &Self, diff: &mut __state::Diff) {
            match (self, other) { #diff }
        }
    }
}
