package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

// summaryOf summarizes a module with the packages m/internal/format and m/api.
func summaryOf(g *WithT, hidden, public string) string {
	positions, known := token.NewFileSet(), imports{}
	for _, p := range [][2]string{
		{"m/internal/format", "package format\n" + hidden},
		{"m/api", "package api\nimport \"m/internal/format\"\nvar _ format.Unused\n" + public},
	} {
		file, err := parser.ParseFile(positions, p[0], p[1]+"\ntype Unused int", 0)
		g.Expect(err).NotTo(HaveOccurred())
		known[p[0]], err = (&types.Config{Importer: known}).Check(p[0], positions, []*ast.File{file}, nil)
		g.Expect(err).NotTo(HaveOccurred())
	}
	return summarize("m", []*types.Package{known["m/api"]})
}

func TestSeesThroughAliases(t *testing.T) {
	const (
		definitions = `
type Mode string
const Fast Mode = "fast"
type Step struct{ Name string; Mode Mode }
func (Step) Valid() bool { return true }
type Server interface{ Serve(Step) error }
type Typed[T any] struct{ Step }
func (Typed[T]) Get(T) {}
`
		run     = "func Run(steps ...Step) (*Step, error) { return nil, nil }\n"
		aliases = `
type (Mode = format.Mode; Step = format.Step; Server = format.Server)
const Fast = format.Fast
type Typed[T any] struct{ Step }
func (Typed[T]) Get(T) {}
` + run
	)
	released := summaryOf(NewWithT(t), "", definitions+run)
	for _, c := range []struct{ name, old, text, broken string }{
		{"types that only move", "", "", ""},
		{"a new field", "Name string", "Name, More string", ""},
		{"a lost field", "Name string;", "", "api.Step.Name: removed"},
		{"a field of another type", "Name string", "Name int", "api.Step.Name: changed from string to int"},
		{"a hidden field that ends ==", "Name string", "Name string; cache []int", "api.Step: old is comparable, new is not"},
		{"a lost method", "Valid()", "valid()", "Valid: removed"},
		{"a new method of an interface", "interface{", "interface{ Stop();", "api.Server.Stop: added"},
		{"another constant", `"fast"`, `"quick"`, "api.Fast: value changed"},
		{"another signature", "steps ...Step", "steps []Step", "api.Run: changed"},
	} {
		t.Run(c.name, func(t *testing.T) {
			g := NewWithT(t)
			current := summaryOf(g, strings.Replace(definitions, c.old, c.text, 1), strings.Replace(aliases, c.old, c.text, 1))
			breaks, err := incompatible(released, current, func([]string) (types.Importer, error) { return imports{}, nil })
			g.Expect(err).NotTo(HaveOccurred())
			if c.broken == "" {
				g.Expect(breaks).To(BeEmpty())
			} else {
				g.Expect(breaks).To(ContainElement(ContainSubstring(c.broken)))
			}
		})
	}
}
