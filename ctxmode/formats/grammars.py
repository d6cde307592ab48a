"""The programming languages that are parsed. A language is one row.

A row's strings are selectors, as in CSS, over the kinds of node in its tree-sitter grammar.
"""

from typing import Any, NamedTuple


class Grammar(NamedTuple):
    """Where one language defines things, and where it names what a type derives from."""

    name: str
    """As ast-grep knows it."""
    suffixes: str
    types: str
    functions: str
    values: str
    """Constants, fields and variables outside any function."""
    bases: Any = ""
    """The list of a type's bases, or one of them. It may also be one of ast-grep's rules."""
    extensions: str = ""
    """Blocks that add members to a type which is defined elsewhere."""
    unparsed: str = ""
    """Code that the grammar leaves as text."""


_FUNCTION_VALUE = ":is(arrow_function, function_expression, generator_function)"
_JAVASCRIPT = Grammar(
    "javascript",
    "js jsx mjs cjs",
    types="class_declaration, variable_declarator:has(> class)",
    functions=f"""function_declaration, generator_function_declaration, method_definition,
        :is(variable_declarator, assignment_expression, pair):has(> {_FUNCTION_VALUE})""",
    values="""field_definition, :is(program, export_statement) > :is(lexical_declaration, variable_declaration)
        > variable_declarator""",
    bases="class_heritage",
)
_TYPESCRIPT = Grammar(
    "typescript",
    "ts mts cts",
    types=f"""{_JAVASCRIPT.types}, abstract_class_declaration, interface_declaration, type_alias_declaration,
        enum_declaration, internal_module""",
    functions=f"""{_JAVASCRIPT.functions}, function_signature, method_signature, abstract_method_signature,
        public_field_definition:has(> {_FUNCTION_VALUE})""",
    values=f"""public_{_JAVASCRIPT.values}, interface_body > property_signature,
        type_alias_declaration > object_type > property_signature, enum_assignment, enum_body > property_identifier""",
    bases="class_heritage, extends_type_clause",
)
_C = Grammar(
    "c",
    "c",
    types=""":is(struct_specifier, union_specifier):has(> field_declaration_list),
        enum_specifier:has(> enumerator_list), type_definition""",
    functions="function_definition, preproc_function_def",
    values="""preproc_def, enumerator, field_declaration,
        :is(translation_unit, preproc_if, preproc_ifdef, declaration_list) > declaration:has(> init_declarator)""",
    unparsed="preproc_arg",
)

GRAMMARS = (
    Grammar(
        "python",
        "py pyi",
        types="class_definition, type_alias_statement",
        functions="function_definition",
        values="expression_statement > assignment:not(function_definition assignment)",
        bases="class_definition > argument_list",
    ),
    _JAVASCRIPT,
    _TYPESCRIPT,
    _TYPESCRIPT._replace(name="tsx", suffixes="tsx"),
    Grammar(
        "go",
        "go",
        types="type_spec, type_alias",
        functions="function_declaration, method_declaration, method_elem",
        values=":is(const_spec, var_spec):not(block :is(const_spec, var_spec)), type_spec field_declaration",
    ),
    Grammar(
        "rust",
        "rs",
        types="struct_item, enum_item, union_item, trait_item, type_item, associated_type",
        functions="function_item, function_signature_item, macro_definition",
        values="const_item, static_item, field_declaration, enum_variant",
        bases={"any": [{"inside": {"kind": "impl_item", "field": "trait"}}, {"kind": "trait_item > trait_bounds"}]},
        extensions="impl_item, mod_item:has(> declaration_list)",
    ),
    Grammar(
        "java",
        "java",
        types="""class_declaration, interface_declaration, enum_declaration, record_declaration,
            annotation_type_declaration""",
        functions="""method_declaration, constructor_declaration, compact_constructor_declaration,
            annotation_type_element_declaration""",
        values=":is(field_declaration, constant_declaration) > variable_declarator, enum_constant",
        bases="""superclass, super_interfaces, extends_interfaces,
            object_creation_expression:has(> class_body) > :is(type_identifier, generic_type)""",
    ),
    _C,
    _C._replace(
        name="cpp",
        suffixes="h hh hpp hxx cc cpp cxx",
        types=f"{_C.types}, class_specifier:has(> field_declaration_list), alias_declaration",
        bases="base_class_clause",
    ),
    Grammar(
        "csharp",
        "cs",
        types="""class_declaration, interface_declaration, struct_declaration, record_declaration, enum_declaration,
            delegate_declaration""",
        functions="method_declaration, constructor_declaration, local_function_statement, property_declaration",
        values="""enum_member_declaration,
            :is(field_declaration, event_field_declaration) > variable_declaration > variable_declarator""",
        bases="base_list",
    ),
    Grammar(
        "ruby",
        "rb rake",
        types=":is(class, module):has(> :is(constant, scope_resolution))",
        functions="method, singleton_method",
        values="assignment:has(> constant:nth-child(1))",
        bases={"any": [{"kind": "superclass"}, {"kind": "call", "regex": r"^(include|extend|prepend)\b"}]},
    ),
    Grammar(
        "php",
        "php",
        types="class_declaration, interface_declaration, trait_declaration, enum_declaration",
        functions="function_definition, method_declaration",
        values="const_element, property_element, enum_case",
        bases="base_clause, class_interface_clause, use_declaration",
    ),
    Grammar(
        "kotlin",
        "kt kts",
        types="class_declaration, object_declaration, type_alias",
        functions="function_declaration",
        values="""enum_entry, class_parameter:has(> binding_pattern_kind),
            :is(source_file, class_body) > property_declaration""",
        bases="delegation_specifier",
    ),
)
_BY_SUFFIX = {suffix: grammar for grammar in GRAMMARS for suffix in grammar.suffixes.split()}


def grammar_for(file_name: str) -> Grammar | None:
    """Return the grammar of a file's language, if there is one."""
    return _BY_SUFFIX.get(file_name.rpartition(".")[2].lower()) if "." in file_name else None
