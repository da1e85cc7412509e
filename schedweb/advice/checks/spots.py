from schedweb.advice.checks.locating import SpanLocator

Spots = SpanLocator
