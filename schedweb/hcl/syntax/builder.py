"""Converting the library's tree of stand-ins into our nodes, with the user's names and values."""

from typing import cast

from lark import Token as LarkToken
from msgspec.structs import replace

from schedweb.hcl import nodes
from schedweb.hcl.diagnostics import HclError, InvalidValue, LimitExceeded, Span, error
from schedweb.hcl.limits import MAX_DEPTH, too_deep
from schedweb.hcl.numbers import parse_number
from schedweb.hcl.source import compose
from schedweb.hcl.syntax.expressions import ExpressionMasker
from schedweb.hcl.syntax.grammar import Grammar, position, subtrees
from schedweb.hcl.syntax.library import RawTree
from schedweb.hcl.syntax.mask import Folded, Mask, unexpected
from schedweb.hcl.syntax.scanner import Text, Token
from schedweb.hcl.syntax.templates import build_template, runtime_text

_KEYWORDS = {"true": True, "false": False, "null": None}
_TRAVERSALS = frozenset(
    ("get_attr_expr_term", "index_expr_term", "attr_splat_expr_term", "full_splat_expr_term")
)
_SHELL_ADVICE = (
    "If this is meant for a shell or another program, write $${ to keep it as plain text."
)


def build_expression(grammar: Grammar, tokens: list[Token], depth: int = 0) -> nodes.Expression:
    """Parse the tokens of a lone expression, which hold no line breaks but inside brackets."""
    source, mask = grammar.source, Mask([tokens[0], tokens[0]], ["x", "="])
    last = tokens[ExpressionMasker(source, tokens, mask).read(0)]
    if last.kind != "end":
        raise unexpected(source, last, "the end of the expression")
    return _value(grammar, mask, depth)


def _value(grammar: Grammar, mask: Mask, depth: int) -> nodes.Expression:
    """The value of a mask that is one attribute."""
    (attribute,) = grammar.parse(mask)
    return Builder(grammar, mask).expression(subtrees(attribute)[-1], depth)


def _unwrapped(tree: RawTree) -> RawTree:
    while tree.data == "expr_term" and not isinstance(tree.children[0], LarkToken):
        tree = tree.children[0]
    return tree


class Builder:
    """Reads one mask's tree."""

    def __init__(self, grammar: Grammar, mask: Mask) -> None:
        self._grammar = grammar
        self._source = grammar.source
        self._tokens = mask.tokens

    def attribute(self, tree: RawTree) -> nodes.Attribute:
        name = self._first(tree)
        name_span = self._token_span(name)
        value = self.expression(subtrees(tree)[-1], 0)
        return nodes.Attribute(name_span.through(value.span), name.text, name_span, value)

    def block(self, tree: RawTree, items: tuple[nodes.Attribute | nodes.Block, ...]) -> nodes.Block:
        kind, *labels, opener, closer = self._tokens[position(tree, 0) : position(tree, -1) + 1]
        body = nodes.Body(self._source.span(opener.start, closer.end), items)
        type_span = self._token_span(kind)
        label_nodes = tuple(map(self._label, labels))
        return nodes.Block(type_span.through(body.span), kind.text, type_span, label_nodes, body)

    def _label(self, token: Token) -> nodes.Label:
        quoted = "".join(piece.value for piece in token.pieces if isinstance(piece, Text))
        return nodes.Label(self._token_span(token), token.text or compose(quoted))

    def expression(self, tree: RawTree, depth: int) -> nodes.Expression:
        # Brackets were counted while scanning, but operators and directives nest without them.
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
        if isinstance(token, Folded):
            return self._unfolded(token, depth)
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

    def _unfolded(self, token: Folded, depth: int) -> nodes.Expression:
        parts = [_value(self._grammar, mask, depth - 1) for mask in token.items]
        whole = cast("list[nodes.TupleExpression]", parts)  # or objects, which join alike
        items = tuple([item for part in whole for item in part.items])
        return replace(whole[0], items=items)

    def _embedded(self, tokens: list[Token], depth: int) -> nodes.Expression:
        try:
            return build_expression(self._grammar, tokens, depth)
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
        return nodes.Parentheses(self._span(tree), self.expression(subtrees(tree)[0], depth))

    def _tuple(self, tree: RawTree, depth: int) -> nodes.Expression:
        return nodes.TupleExpression(self._span(tree), self._all(subtrees(tree), depth))

    def _object(self, tree: RawTree, depth: int) -> nodes.Expression:
        items = []
        for item in subtrees(tree):
            key_tree, value_tree = subtrees(item)
            (key_tree,) = subtrees(key_tree)
            if _unwrapped(key_tree).data == "identifier":
                word = self._first(key_tree)
                key: nodes.Expression = nodes.Literal(self._token_span(word), word.text)
            else:
                key = self.expression(key_tree, depth)
            items.append((key, self.expression(value_tree, depth)))
        return nodes.ObjectExpression(self._span(tree), tuple(items))

    def _unary(self, tree: RawTree, depth: int) -> nodes.Expression:
        run = self._first(tree)
        node = self.expression(subtrees(tree)[0], depth + len(run.text) - 1)
        span = self._source.span(run.start, node.span.end)
        for operator in reversed(run.text):
            node = nodes.Unary(span, operator, node)
        return node

    def _binary(self, tree: RawTree, depth: int) -> nodes.Expression:
        terms = []
        while tree.data == "binary_op":
            tree, term = subtrees(tree)
            terms.append(term)
        first = self.expression(tree, depth)
        rest = [
            (self._first(term).text, self.expression(subtrees(term)[1], depth))
            for term in reversed(terms)
        ]
        return nodes.Binary(first.span.through(rest[-1][1].span), first, tuple(rest))

    def _conditional(self, tree: RawTree, depth: int) -> nodes.Expression:
        condition, if_true, if_false = self._all(subtrees(tree), depth)
        span = condition.span.through(if_false.span)
        return nodes.Conditional(span, condition, if_true, if_false)

    def _call(self, tree: RawTree, depth: int) -> nodes.Expression:
        name = self._first(tree)
        _, *listed = subtrees(tree)
        arguments = self._all(subtrees(listed[0]), depth) if listed else ()
        spreads = bool(listed) and listed[0].children[-1] == "..."
        return nodes.Call(self._span(tree), name.text, self._token_span(name), arguments, spreads)

    def _for(self, tree: RawTree, depth: int) -> nodes.Expression:
        intro, *results = subtrees(tree)
        *name_trees, collection = subtrees(intro)
        names = [self._first(name).text for name in name_trees]
        condition = subtrees(results.pop())[0] if results[-1].data == "for_cond" else None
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
            inner, step = subtrees(tree)
            splatted = subtrees(step) if step.data.endswith("splat") else []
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
            owned = self._steps(pending, depth + 1, dotted_only=tree.data == "attr_splat")
            steps.append(nodes.Splat(span.through(owned[-1].span) if owned else span, owned))
        return tuple(steps)

    def _step(self, tree: RawTree, depth: int) -> nodes.Step:
        span = self._span(tree)
        if tree.data == "braces_index":
            return nodes.Index(span, self.expression(subtrees(tree)[0], depth))
        token = self._last(tree)
        if token.kind == "name":
            return nodes.GetAttribute(span, token.text)
        if not token.text.isdigit() or len(token.text) > MAX_DEPTH:
            raise error("After a dot comes a name or one whole number. Use [ ] to index.", span)
        return nodes.Index(span, nodes.Literal(self._token_span(token), int(token.text)))

    def _first(self, tree: RawTree) -> Token:
        return self._tokens[position(tree, 0)]

    def _last(self, tree: RawTree) -> Token:
        return self._tokens[position(tree, -1)]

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
