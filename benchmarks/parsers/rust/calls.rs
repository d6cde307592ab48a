//! Prints the functions and calls of the Rust files named on standard input. See ../../symbols.py.
use syn::visit::{self, Visit};

struct File(String);

impl File {
    fn show(&self, kind: &str, name: &syn::Ident) {
        println!("{kind} {name} {} {}", self.0, name.span().start().line);
    }
}

impl Visit<'_> for File {
    fn visit_signature(&mut self, signature: &syn::Signature) {
        self.show("def", &signature.ident);
    }

    fn visit_expr(&mut self, expression: &syn::Expr) {
        match expression {
            syn::Expr::MethodCall(call) => self.show("call", &call.method),
            syn::Expr::Call(call) => {
                if let syn::Expr::Path(callee) = &*call.func {
                    self.show("call", &callee.path.segments.last().unwrap().ident);
                }
            }
            _ => {}
        }
        visit::visit_expr(self, expression);
    }
}

fn main() {
    for name in std::io::stdin().lines().map(Result::unwrap) {
        let tree = syn::parse_file(&std::fs::read_to_string(&name).unwrap()).unwrap();
        File(name).visit_file(&tree);
    }
}
