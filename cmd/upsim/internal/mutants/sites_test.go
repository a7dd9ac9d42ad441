package main

import (
	"go/parser"
	"go/token"
	"strings"
	"testing"
)

func TestSitesNest(t *testing.T) {
	const source = "package p\n\nfunc f(a, b int) {\n\tif a < b && b > 0 {\n\t\ta++\n\t}\n}\n"
	sites, err := sitesIn("p.go", source)
	if err != nil || len(sites) != 6 {
		t.Fatal(sites, err)
	}
	mutated := rewrite("p.go", source, sites)
	if _, err := parser.ParseFile(token.NewFileSet(), "p.go", mutated, 0); err != nil {
		t.Fatal(err, mutated)
	}
	for _, want := range []string{"if mutant.On(1) != (", "mutant.Either(4, a <= b, (mutant.Is(2) || ", "if !mutant.On(6) { a++ }"} {
		if !strings.Contains(mutated, want) {
			t.Errorf("no %q in\n%s", want, mutated)
		}
	}
}
