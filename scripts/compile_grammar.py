"""Compile python-hcl2's grammar into schedweb/hcl/syntax/parser.bin, after it or lark changes."""

from schedweb.hcl.syntax.library import compile_parser

if __name__ == "__main__":
    compile_parser()
