"""Converting the library's tree of stand-ins into our nodes, with the user's names and values."""

from lark import Token as LarkToken

from schedweb.hcl import nodes
from schedweb.hcl.diagnostics import Diagnostic, HclError, InvalidValue, LimitExceeded, Span, error
from schedweb.hcl.limits import MAX_DEPTH, MAX_ERRORS, too_deep
from schedweb.hcl.numbers import parse_number
from schedweb.hcl.source import Source
from schedweb.hcl.syntax.grammar import RawTree, parse_mask
from schedweb.hcl.syntax.mask import SLOT, ExpressionMasker, Mask, unexpected
from schedweb.hcl.syntax.scanner import Text, Token
from schedweb.hcl.syntax.templates import build_template, runtime_text

_KEYWORDS = {"true": True, "false": False, "null": None}
_TRAVERSALS = frozenset(
    ("get_attr_expr_term", "index_expr_term", "attr_splat_expr_term", "full_splat_expr_term")
)
_SHELL_ADVICE = (
    "If this is meant for a shell or another program, write $${ to keep it as plain text."
)


def build_expression(source: Source, tokens: list[Token], depth: int = 0) -> nodes.Expression:
    """Parse the tokens of a lone expression, which hold no line breaks but inside brackets."""
    mask = Mask()
    mask.add(tokens[0], "x")
    mask.add(tokens[0], "=")
    last = tokens[ExpressionMasker(source, tokens, mask).read(0)]
    if last.kind != "end":
        raise unexpected(source, last, "the end of the expression")
    (attribute,) = _subtrees(_subtrees(parse_mask(source, mask))[0])
    return Builder(source, mask).expression(_subtrees(attribute)[-1], depth)


def _subtrees(tree: RawTree) -> list[RawTree]:
    return [
        child
        for child in tree.children
        if not isinstance(child, LarkToken) and child.data != "new_line_or_comment"
    ]


def _unwrapped(tree: RawTree) -> RawTree:
    while tree.data == "expr_term" and not isinstance(tree.children[0], LarkToken):
        tree = tree.children[0]
    return tree


class Builder:
    """Reads one mask's tree. A bad attribute is left out, and its fault kept in `problems`."""

    def __init__(self, source: Source, mask: Mask) -> None:
        self.problems: list[Diagnostic] = []
        self._source = source
        self._tokens = mask.tokens

    def file(self, tree: RawTree) -> nodes.Body:
        return self._body(_subtrees(tree)[0], self._source.span(0, len(self._source.text)))

    def _body(self, tree: RawTree, span: Span) -> nodes.Body:
        items: list[nodes.Attribute | nodes.Block] = []
        for child in _subtrees(tree):
            if len(self.problems) >= MAX_ERRORS:
                break
            try:
                items.append(
                    self._block(child) if child.data == "block" else self._attribute(child)
                )
            except LimitExceeded:
                raise
            except HclError as problem:
                self.problems += problem.diagnostics
        return nodes.Body(span, tuple(items))

    def _attribute(self, tree: RawTree) -> nodes.Attribute:
        name = self._first(tree)
        name_span = self._token_span(name)
        value = self.expression(_subtrees(tree)[-1], 0)
        return nodes.Attribute(name_span.through(value.span), name.text, name_span, value)

    def _block(self, tree: RawTree) -> nodes.Block:
        *header, content = _subtrees(tree)
        kind, *labels = (self._first(part) for part in header)
        opener, closer = (self._token(c) for c in tree.children if isinstance(c, LarkToken))
        body = self._body(content, self._source.span(opener.start, closer.end))
        type_span = self._token_span(kind)
        label_nodes = tuple(map(self._label, labels))
        return nodes.Block(type_span.through(body.span), kind.text, type_span, label_nodes, body)

    def _label(self, token: Token) -> nodes.Label:
        quoted = "".join(piece.value for piece in token.pieces if isinstance(piece, Text))
        return nodes.Label(self._token_span(token), token.text or quoted)

    def expression(self, tree: RawTree, depth: int) -> nodes.Expression:
        # Brackets were counted while scanning. This stops what nests without them, such as ?:.
        if depth > 2 * MAX_DEPTH:
            raise too_deep(self._token_span(self._first(tree)))
        tree = _unwrapped(tree)
        if tree.data in _TRAVERSALS:
            return self._traversal(tree, depth + 1)
        return _BUILDERS[tree.data](self, tree, depth + 1)

    def _all(self, trees: list[RawTree], depth: int) -> tuple[nodes.Expression, ...]:
        return tuple([self.expression(tree, depth) for tree in trees])

    def _literal(self, tree: RawTree, depth: int) -> nodes.Expression:
        token = self._first(tree)
        if token.kind != "number":
            return build_template(
                self._source, token, lambda tokens, extra: self._embedded(tokens, depth + extra)
            )
        span = self._token_span(token)
        try:
            return nodes.Literal(span, parse_number(token.text))
        except InvalidValue as problem:
            advice = ". For a version or an address, use quotes" * (token.text.count(".") > 1)
            raise InvalidValue(f"{problem}{advice}").at(span) from None

    def _embedded(self, tokens: list[Token], depth: int) -> nodes.Expression:
        try:
            return build_expression(self._source, tokens, depth)
        except LimitExceeded:
            raise
        except HclError as problem:
            first = problem.diagnostics[0]
            if "plain text" in first.message:
                raise
            raise error(f"{first.message} {_SHELL_ADVICE}", first.span) from None

    def _name(self, tree: RawTree, depth: int) -> nodes.Expression:
        token = self._first(tree)
        span = self._token_span(token)
        if token.text in _KEYWORDS:
            return nodes.Literal(span, _KEYWORDS[token.text])
        if "::" in token.text:
            raise error('A name cannot hold "::".', span)
        return nodes.Name(span, token.text, runtime_text(self._source.text, token.start, token.end))

    def _parentheses(self, tree: RawTree, depth: int) -> nodes.Expression:
        return nodes.Parentheses(self._span(tree), self.expression(_subtrees(tree)[0], depth))

    def _tuple(self, tree: RawTree, depth: int) -> nodes.Expression:
        return nodes.TupleExpression(self._span(tree), self._all(_subtrees(tree), depth))

    def _object(self, tree: RawTree, depth: int) -> nodes.Expression:
        items = []
        for item in _subtrees(tree):
            key_tree, value_tree = _subtrees(item)
            (key_tree,) = _subtrees(key_tree)
            if _unwrapped(key_tree).data == "identifier":
                word = self._first(key_tree)
                key: nodes.Expression = nodes.Literal(self._token_span(word), word.text)
            else:
                key = self.expression(key_tree, depth)
            items.append((key, self.expression(value_tree, depth)))
        return nodes.ObjectExpression(self._span(tree), tuple(items))

    def _unary(self, tree: RawTree, depth: int) -> nodes.Expression:
        run = self._first(tree)
        node = self.expression(_subtrees(tree)[0], depth + len(run.text) - 1)
        span = self._source.span(run.start, node.span.end)
        for operator in reversed(run.text):
            node = nodes.Unary(span, operator, node)
        return node

    def _binary(self, tree: RawTree, depth: int) -> nodes.Expression:
        terms = []
        while tree.data == "binary_op":
            tree, term = _subtrees(tree)
            terms.append(term)
        first = self.expression(tree, depth)
        rest = [
            (self._first(term).text, self.expression(_subtrees(term)[1], depth))
            for term in reversed(terms)
        ]
        return nodes.Binary(first.span.through(rest[-1][1].span), first, tuple(rest))

    def _conditional(self, tree: RawTree, depth: int) -> nodes.Expression:
        condition, if_true, if_false = self._all(_subtrees(tree), depth)
        span = condition.span.through(if_false.span)
        return nodes.Conditional(span, condition, if_true, if_false)

    def _call(self, tree: RawTree, depth: int) -> nodes.Expression:
        name = self._first(tree)
        _, *listed = _subtrees(tree)
        arguments = self._all(_subtrees(listed[0]), depth) if listed else ()
        spreads = bool(listed) and listed[0].children[-1] == "..."
        return nodes.Call(self._span(tree), name.text, self._token_span(name), arguments, spreads)

    def _for(self, tree: RawTree, depth: int) -> nodes.Expression:
        intro, *results = _subtrees(tree)
        *name_trees, collection = _subtrees(intro)
        names = [self._first(name).text for name in name_trees]
        condition = _subtrees(results.pop())[0] if results[-1].data == "for_cond" else None
        values = self._all(results, depth)
        return nodes.For(
            self._span(tree),
            key_name=names[0] if len(names) == 2 else None,
            value_name=names[-1],
            collection=self.expression(collection, depth),
            key=values[0] if len(values) == 2 else None,
            value=values[-1],
            condition=self.expression(condition, depth) if condition else None,
            groups="..." in tree.children,
        )

    def _traversal(self, tree: RawTree, depth: int) -> nodes.Expression:
        written: list[RawTree] = []
        while tree.data in _TRAVERSALS:
            inner, step = _subtrees(tree)
            splatted = _subtrees(step) if step.data.endswith("splat") else []
            written += [*reversed(splatted), step]
            tree = _unwrapped(inner)
        source = self.expression(tree, depth)
        steps = self._steps(written, depth, dotted_only=False)
        if isinstance(source, nodes.Name) and (fixed := nodes.fixed_steps(steps)):
            text = runtime_text(self._source.text, source.span.start, steps[fixed - 1].span.end)
            source = nodes.Name(source.span, source.name, text)
        return nodes.Traversal(source.span.through(steps[-1].span), source, steps)

    def _steps(
        self, pending: list[RawTree], depth: int, *, dotted_only: bool
    ) -> tuple[nodes.Step, ...]:
        """Pop steps off `pending`. `[*]` owns all that follow it; `.*`, only dotted ones."""
        steps: list[nodes.Step] = []
        while pending and (not dotted_only or pending[-1].data in ("get_attr", "short_index")):
            tree = pending.pop()
            if not tree.data.endswith("splat"):
                steps.append(self._step(tree, depth))
                continue
            span = self._token_span(self._first(tree))
            if depth > 2 * MAX_DEPTH:
                raise too_deep(span)
            owned = self._steps(pending, depth + 1, dotted_only=tree.data == "attr_splat")
            steps.append(nodes.Splat(span.through(owned[-1].span) if owned else span, owned))
        return tuple(steps)

    def _step(self, tree: RawTree, depth: int) -> nodes.Step:
        span = self._span(tree)
        if tree.data == "braces_index":
            return nodes.Index(span, self.expression(_subtrees(tree)[0], depth))
        token = self._last(tree)
        if token.kind == "name":
            return nodes.GetAttribute(span, token.text)
        if not token.text.isdigit() or len(token.text) > MAX_DEPTH:
            raise error("After a dot comes a name or one whole number. Use [ ] to index.", span)
        return nodes.Index(span, nodes.Literal(self._token_span(token), int(token.text)))

    def _token(self, stand_in: LarkToken) -> Token:
        return self._tokens[((stand_in.end_pos or 1) - 1) // SLOT]

    def _first(self, tree: RawTree) -> Token:
        return self._tokens[tree.meta.start_pos // SLOT]

    def _last(self, tree: RawTree) -> Token:
        return self._tokens[(tree.meta.end_pos - 1) // SLOT]

    def _span(self, tree: RawTree) -> Span:
        return self._source.span(self._first(tree).start, self._last(tree).end)

    def _token_span(self, token: Token) -> Span:
        return self._source.span(token.start, token.end)


_BUILDERS = {
    "int_lit": Builder._literal,
    "identifier": Builder._name,
    "expr_term": Builder._parentheses,
    "tuple": Builder._tuple,
    "object": Builder._object,
    "unary_op": Builder._unary,
    "binary_op": Builder._binary,
    "conditional": Builder._conditional,
    "function_call": Builder._call,
    "for_tuple_expr": Builder._for,
    "for_object_expr": Builder._for,
}
