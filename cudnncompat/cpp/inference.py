"""`TypeReader`: the types of declarations and expressions in one translation unit."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from cudnncompat.cpp import standard
from cudnncompat.cpp.declarators import CLASSES, NAMES
from cudnncompat.cpp.resolver import Resolver
from cudnncompat.cpp.scopes import Declaration, Location, name_parts
from cudnncompat.cpp.type import BOOL, INT, NULLPTR, SIZE, Origin, Type, builtin, common, of_literal
from cudnncompat.memo import memoized

# For each of a library's names, its type as it would be written, such as `cudnnContext*`. An alias
# has the type that it stands for, and a function its result. A member's key is `Class::member`,
# or `*::method` if the name alone tells the class. A key may leave out namespaces.
# A function that returns the floating type of its arguments has `auto`.
Library = Mapping[str, str]

_NAMED = (*NAMES, "qualified_identifier", "template_type", "template_function")
_CASTS = ("static_cast", "const_cast", "reinterpret_cast", "dynamic_cast")
_TESTS = ("==", "!=", "<", ">", "<=", ">=", "&&", "||", "!")
_TEXT = Type("char", pointers=1, is_const=True, is_array=True)
_FIXED = {
    **{"true": BOOL, "false": BOOL, "null": NULLPTR, "char_literal": Type("char")},
    **{"sizeof_expression": SIZE, "string_literal": _TEXT, "concatenated_string": _TEXT},
}
# Python's stack is shallow, and aliases of aliases can double in size with each step.
_MAX_DEPTH = 48
_MAX_PARTS = 100


class TypeReader:
    """Reads types from syntax nodes. None stands for a type that cannot be told."""

    def __init__(self, lookup: Resolver, library: Library) -> None:
        self.lookup = lookup
        self._library = library
        self._declared: dict[Declaration, Type | None] = {}
        self._depth = 0

    def of(self, loc: Location | None) -> Type | None:
        """Return the type of an expression's value, so without a reference or an outer `const`."""
        if not loc or not loc.node or loc.node.has_error:
            return None
        found = self._nested(self._expression, loc)
        return found.value if found and found.origin != "unknown" else None

    def written(self, loc: Location) -> Type:
        """Return the type that a node spells. One that cannot be told has the origin "unknown"."""
        return self._nested(self._written, loc) or _unknown(loc)

    def declared(self, declaration: Declaration) -> Type | None:
        """Return a variable's type, what an alias stands for, or what a function returns."""
        if declaration not in self._declared:
            self._declared[declaration] = None
            found = self._find_declared(declaration)
            is_small = found and sum(1 for _ in found.walk()) <= _MAX_PARTS
            self._declared[declaration] = found if is_small else None
        return self._declared[declaration]

    def stated(self, holder: Location) -> Type:
        """Return the type in a parameter's declaration or a cast, with its stars and `const`."""
        return self._stated(holder.field("type"), holder.field("declarator")) or _unknown(holder)

    def ancestry(self, owner: Type) -> Iterator[Type]:
        """Yield a class and then its bases, from the nearest."""
        found = [owner]
        for known in found:
            yield known
            for declared in known.declarations if len(found) < _MAX_PARTS else ():
                given = _bound(declared, known.arguments)
                bases = (base.substituted(given) for base in self._bases(declared))
                found += [base for base in bases if base not in found]

    @memoized
    def _bases(self, declared: Declaration) -> list[Type]:
        return list(map(self.written, declared.bases))

    def members(self, owner: Type, name: str) -> list[tuple[Declaration, dict[str, Type]]]:
        """Return the members of a name in a class or its bases, with the template's arguments."""
        for known in self.ancestry(owner):
            if found := [
                (member, _bound(declared, known.arguments))
                for declared in known.declarations
                for member in declared.members(name)
            ]:
                return found
        return []

    def receiver(self, access: Location) -> Type | None:
        """Return the class whose member is named in `a.b` or `a->b`."""
        holder, sign = self.of(access.field("argument")), access.field("operator")
        if not holder or not sign:
            return None
        if sign.text == "->":
            if holder.origin == "project" and not holder.pointers:
                holder = self._member(holder, "operator->", "function")
            holder = holder and standard.pointee(holder)
        is_known = holder and not holder.pointers and holder.origin != "unknown"
        return holder.value if holder and is_known else None

    def _nested(self, read: Callable[[Location], Type | None], loc: Location) -> Type | None:
        if self._depth > _MAX_DEPTH:
            return None
        self._depth += 1
        try:
            return read(loc)
        finally:
            self._depth -= 1

    def _written(self, loc: Location) -> Type | None:
        kind = loc.kind
        if kind in ("primitive_type", "sized_type_specifier"):
            return builtin(loc.text) or Type(loc.text, "outside")
        if kind == "type_descriptor":
            return self.stated(loc)
        if kind in (*CLASSES, "enum_specifier"):
            name = loc.field("name")
            if name and not loc.field("body"):
                return self.written(name)
            return self._class([Declaration("class", name or loc, loc.node)], ())
        if kind == "dependent_type":
            return self.written(loc.children[-1])
        if kind == "decltype":
            return self.of(loc.children[-1]) if loc.children else None
        if kind in _NAMED:
            return self.named(name_parts(loc), loc)
        return Type(loc.text, "value") if kind == "number_literal" else None

    def named(self, parts: Sequence[tuple[str, Sequence[Location]]], loc: Location) -> Type:
        """Return the type that a name stands for at a place. `parts` are from `name_parts`."""
        names = tuple(name for name, _ in parts)
        arguments = tuple(map(self.written, parts[-1][1]))
        if fixed := builtin("::".join(names).removeprefix("::")):
            return fixed
        # A port or a stub may stand in for a library's type in some builds.
        known = self._outside("::".join(names))
        if names[0] in loc.layout.macros:
            return known or Type("::".join(names), "unknown", arguments)
        if len(names) > 1 and (owner := self.scope(parts[:-1], loc)):
            members = self.members(owner, names[-1])
            found = _agreed(self._as_type([m], arguments, given) for m, given in members)
            origin: Origin = (
                "outside" if owner.origin == "outside" and not owner.arguments else "unknown"
            )
            return found or Type(f"{owner.name}::{names[-1]}", origin, owner.arguments + arguments)
        declarations, path = self.lookup.meaning(names, loc)
        name = "::".join(path)
        if known and declarations and all(map(_is_conditional, declarations)):
            return known
        if declarations:
            return self._as_type(declarations, arguments) or Type(name, "unknown", arguments)
        name = f"std::{name}" if f"std::{name}" in standard.NAMES else name
        return replace(self._outside(name) or Type(name, "outside"), arguments=arguments)

    def scope(self, parts: Sequence[tuple[str, Sequence[Location]]], loc: Location) -> Type | None:
        """Return the class that stands before a `::`; None for what is, or may be, a namespace."""
        names = tuple(name for name, _ in parts)
        found = self.lookup.meaning(names, loc, qualifier=True).declarations
        is_class = found[0].kind != "namespace" if found else any(given for _, given in parts)
        is_nested = not found and len(parts) > 1 and self.scope(parts[:-1], loc)
        return self.named(parts, loc) if is_class or is_nested else None

    def _as_type(
        self,
        found: Sequence[Declaration],
        arguments: tuple[Type, ...],
        outer: Mapping[str, Type] | None = None,
    ) -> Type | None:
        first = found[0]
        if first.is_template_parameter:
            return Type(first.name, "parameter", arguments)
        if aliases := [declared for declared in found if declared.kind == "alias"]:
            if not (target := _agreed(map(self.declared, aliases))):
                return None
            if outer is None and not arguments:
                return target
            return target.substituted({**(outer or {}), **_bound(aliases[0], arguments)})
        classes = [declared for declared in found if declared.kind == "class"]
        return self._class(classes, arguments) if classes else None

    def _class(self, found: Sequence[Declaration], arguments: tuple[Type, ...]) -> Type:
        loc = found[0].loc
        classes = map(_class_name, (*loc.classes[::-1], found[0]))
        path = (*self.lookup.unit.namespace(loc), *classes)
        if not loc.classes and not loc.function:
            # Where only `class A;` was in sight, the definition may follow.
            placed = self.lookup.unit.declarations(path[-1])
            same = (each.declaration for each in placed if each.namespace == path[:-1])
            found = [each for each in same if each and each.kind == "class"] or found
        is_defined = any(each.type and each.type.child_by_field_name("body") for each in found)
        origin: Origin = "project" if is_defined else "outside"
        return Type("::".join(path), origin, arguments, declarations=tuple(found))

    def _outside(self, name: str) -> Type | None:
        """Return what the library says of a name, which it may know without its namespace."""
        while not (spelling := self._library.get(name)):
            if not (name := name.partition("::")[2]):
                return None
        bare = spelling.removeprefix("const ").rstrip("* ")
        found = builtin(bare) or Type(bare, "unknown" if bare == "auto" else "outside")
        return replace(found, pointers=spelling.count("*"), is_const=spelling.startswith("const "))

    def _find_declared(self, declaration: Declaration) -> Type | None:
        kind, loc, node, declarator = declaration
        if not node:
            enum = loc.enclosing("enum_specifier")
            return self.written(enum) if enum else None
        specifier, shape = loc.at(node), loc.at(declarator) if declarator else None
        if kind not in ("variable", "function", "alias") or _is_cut(loc, specifier):
            return None
        if specifier.kind != "placeholder_type_specifier":
            return self._stated(specifier, shape, is_alias=kind == "alias")
        holder = specifier.parent
        if not holder or not shape:
            return None
        if kind == "function":
            ends = [part for part in shape.children if part.kind == "trailing_return_type"]
            return self.written(ends[0].children[-1]) if ends else None
        if holder.kind == "for_range_loop":
            found = (range_ := self.of(holder.field("right"))) and standard.item(range_)
        else:
            value = shape.field("value") or holder.field("value")
            if value and value.kind == "argument_list" and len(value.children) == 1:
                value = value.children[0]
            found = self.of(value)
        if not found:
            return None
        layers = [part.kind for part in _layers(shape)]
        # In `const auto p = &x`, it is the pointer that is constant.
        is_const = _is_const(specifier) and found.pointers == layers.count("pointer_declarator")
        is_reference = "reference_declarator" in layers
        return replace(
            found, is_const=found.is_const or is_const, is_reference=is_reference, is_array=False
        )

    def _stated(
        self, specifier: Location | None, declarator: Location | None, is_alias: bool = False
    ) -> Type | None:
        if not specifier:
            return None
        found = self.written(specifier)
        if not found.pointers and _is_const(specifier):
            found = replace(found, is_const=True)
        for layer in _layers(declarator):
            kind = layer.kind.removeprefix("abstract_").removesuffix("_declarator")
            if kind in ("pointer", "array"):
                found = replace(found.pointer(), is_array=kind == "array")
            elif kind == "reference":
                found = replace(found, is_reference=True)
            elif kind == "function":
                inner = layer.field("declarator")
                if is_alias or not inner or inner.kind.endswith("declarator"):
                    listed = layer.field("parameters")
                    given = map(self.stated, listed.children) if listed else ()
                    found = Type("function", "unknown", (found, *given))
        return found

    def _expression(self, loc: Location) -> Type | None:
        kind = loc.kind
        sign = operator.text if (operator := loc.field("operator")) else ""
        if kind in _FIXED:
            return _FIXED[kind]
        if kind == "number_literal":
            return of_literal(loc.text)
        if kind in ("identifier", "qualified_identifier"):
            return self._variable(loc)
        if kind == "this":
            classes = self.lookup.context(loc).classes
            return self._own_class(classes[0]).pointer() if classes else None
        if kind == "parenthesized_expression":
            return self.of(loc.children[0]) if len(loc.children) == 1 else None
        if kind in ("cast_expression", "compound_literal_expression", "new_expression"):
            target = loc.field("type")
            found = self.written(target) if target else None
            return found.pointer() if found and kind == "new_expression" else found
        if kind == "call_expression":
            return self._call(loc)
        if kind == "field_expression":
            owner, member = self.receiver(loc), loc.field("field")
            return self._member(owner, member.text, "variable") if owner and member else None
        if kind == "assignment_expression":
            return self.of(loc.field("left"))
        if kind == "conditional_expression":
            one, other = self.of(loc.field("consequence")), self.of(loc.field("alternative"))
            return one if one == other else common(one, other)
        if kind == "binary_expression":
            return _binary(sign, self.of(loc.field("left")), self.of(loc.field("right")))
        argument = loc.field("argument")
        operand = self._nested(self._expression, argument) if argument else None
        if not operand or operand.origin == "unknown":
            return None
        if sign == "&":
            return operand.pointer()
        if operand.origin == "project" and not operand.pointers:
            return self._member(operand, f"operator{sign or '[]'}", "function")
        if kind == "subscript_expression":
            return standard.element(operand)
        if kind == "pointer_expression":
            return standard.pointee(operand)
        if kind == "update_expression":
            return operand if operand.is_number or operand.pointers else None
        return _binary(sign, operand, INT) if kind == "unary_expression" else None

    def _own_class(self, declared: Declaration) -> Type:
        """Return a class as it is seen from inside, with its parameters as its arguments."""
        names = declared.template_parameters
        return self._class([declared], tuple(Type(name, "parameter") for name in names))

    def _variable(self, loc: Location) -> Type | None:
        if argument := loc.macro_argument:
            return self.of(argument)
        if loc.text in loc.layout.macros:
            definitions = (site.definition for site in loc.layout.macros.sites(loc.text))
            numbers = (of_literal("".join(d.body).strip("()")) for d in definitions if d)
            return self._outside(loc.text) or _agreed(numbers)
        return self._value(name_parts(loc), loc, "variable")

    def _value(
        self, parts: Sequence[tuple[str, Sequence[Location]]], loc: Location, kind: str
    ) -> Type | None:
        """Return the type of the variable that a name stands for, or the function's result."""
        names = tuple(name for name, _ in parts)
        arguments = tuple(map(self.written, parts[-1][1]))
        if len(names) > 1 and (owner := self.scope(parts[:-1], loc)):
            return self._member(owner, names[-1], kind, arguments)
        if len(names) == 1 and self.lookup.may_be_outer(names[0], loc):
            return None
        found, path = self.lookup.meaning(names, loc)
        known = self._outside("::".join(path))
        if not found or (known and all(map(_is_conditional, found))):
            return known
        if len(names) == 1 and not loc.local(names[0]):
            for declared in self.lookup.context(loc).classes:
                if self.members(owner := self._own_class(declared), names[0]):
                    return self._member(owner, names[0], kind, arguments)
        return _agreed(self._result(declared, kind, arguments, None) for declared in found)

    def _member(
        self, owner: Type, name: str, kind: str, arguments: tuple[Type, ...] = ()
    ) -> Type | None:
        if members := self.members(owner, name):
            return _agreed(self._result(m, kind, arguments, given) for m, given in members)
        if owner.name.startswith("std::"):
            return standard.method(owner, name) if kind == "function" else None
        outside = (known for known in self.ancestry(owner) if known.origin == "outside")
        return next(filter(None, (self._outside(f"{k.name}::{name}") for k in outside)), None)

    def _result(
        self,
        declared: Declaration,
        kind: str,
        arguments: tuple[Type, ...],
        outer: Mapping[str, Type] | None,
    ) -> Type | None:
        """Return a declaration's type, given its own template's `arguments` and its class's."""
        found = self.declared(declared) if declared.kind == kind else None
        if not found or (outer is None and not declared.template_parameters):
            return found
        return found.substituted({**(outer or {}), **_bound(declared, arguments)})

    def _call(self, call: Location) -> Type | None:
        callee = call.field("function")
        if not callee:
            return None
        if callee.kind in ("primitive_type", "sized_type_specifier"):
            return self.written(callee)
        if callee.kind == "field_expression":
            owner, method = self.receiver(callee), callee.field("field")
            if not method:
                return None
            name, given = name_parts(method)[-1]
            if not owner:
                return self._outside(key) if (key := f"*::{name}") in self._library else None
            return self._member(owner, name, "function", tuple(map(self.written, given)))
        if callee.kind not in _NAMED:
            return None
        parts = name_parts(callee)
        names, template = tuple(name for name, _ in parts), parts[-1][1]
        if names[-1] in callee.layout.macros:
            known = self._outside(names[-1])
            return known if known and known.origin != "unknown" else None
        if names[0] in _CASTS:
            return self.written(template[0]) if template else None
        found, path = self.lookup.meaning(names, callee)
        name = "::".join(path)
        if found and (found[0].kind in ("class", "alias") or found[0].is_template_parameter):
            return self.named(parts, callee)
        if found or not (name.startswith("std::") or f"std::{name}" in standard.NAMES):
            result = builtin(name) or self._value(parts, callee, "function")
        else:
            first = self.of(call.arguments[0]) if call.arguments else None
            name = f"std::{path[-1]}" if len(path) == 1 else name
            made = standard.function(name, tuple(map(self.written, template)), first)
            is_class = not made and (name in standard.NAMES or builtin(name))
            result = self.named(parts, callee) if is_class else made or self._outside(name)
        if result and result.name == "auto":
            same = _agreed(map(self.of, call.arguments))
            return same if same and same.is_floating else None
        return result


def _binary(sign: str, left: Type | None, right: Type | None) -> Type | None:
    if sign == "+" and standard.STRING in (left, right):
        return standard.STRING
    if sign == "/" and standard.PATH in (left, right):
        return standard.PATH
    if not left or not right:
        return None
    if sign in _TESTS:
        return BOOL if all(side.is_number or side.pointers for side in (left, right)) else None
    if sign in ("+", "-") and left.pointers and right.is_integer:
        return left.pointer(0)
    return common(left, INT if sign in ("<<", ">>") and right.is_integer else right)


def _agreed(types: Iterable[Type | None]) -> Type | None:
    """Return the one type that all are. There may be several under `#if`, or as overloads."""
    found = list(dict.fromkeys(types))
    return found[0] if len(found) == 1 else None


def _is_const(specifier: Location) -> bool:
    beside = specifier.parent.children if specifier.parent else ()
    return any(
        part.text in ("const", "constexpr") for part in beside if part.kind == "type_qualifier"
    )


def _is_cut(name: Location, specifier: Location) -> bool:
    """Return whether another branch of an `#if`, which was not parsed, may give another type."""
    tree = name.layout.tree
    arm = tree.arm_at(name.start)
    others = (tree.arm_at(at) for at in name.layout.left_out(name.text)) if arm else ()
    is_repeated = any(
        arm and other and other is not arm and other.chain is arm.chain for other in others
    )
    return is_repeated or arm is not tree.arm_at(specifier.start)


def _is_conditional(declared: Declaration) -> bool:
    """Return whether a declaration is outside functions and classes, and under an `#if`."""
    loc = declared.loc
    arm = loc.layout.tree.arm_at(loc.start)
    return arm not in (None, loc.layout.tree.include_guard) and not loc.scopes


def _bound(declared: Declaration, arguments: tuple[Type, ...]) -> dict[str, Type]:
    return dict(zip(declared.template_parameters, arguments, strict=False))


def _class_name(declared: Declaration) -> str:
    """Return a class's own name, or else the one that its `typedef` gives it."""
    loc = declared.loc
    if loc.kind in _NAMED:
        return name_parts(loc)[-1][0]
    alias = loc.parent.field("declarator") if loc.parent else None
    is_typedef = alias and alias.kind == "type_identifier"
    return alias.text if alias and is_typedef else f"(unnamed at {loc.path}:{loc.start})"


def _unknown(loc: Location) -> Type:
    return Type("".join(loc.text.split()), "unknown")


def _layers(declarator: Location | None) -> Iterator[Location]:
    """Yield the parts of a declarator from the outermost, which is the one that applies first."""
    while declarator and declarator.kind.endswith("declarator"):
        yield declarator
        declarator = declarator.field("declarator") or next(reversed(declarator.children), None)
