// Command apidiff fails if the module in the current folder breaks the Go API
// that a file records.
//
//	apidiff FILE       compare
//	apidiff -w FILE    record the API as it is now, at a release
//
// The comparison is that of golang.org/x/exp/apidiff. Alone, that knows a type
// of another package only by its name, so it cannot see through an alias to an
// internal one. Both sides are therefore written as one package first.
package main

import (
	"errors"
	"flag"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"log"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/go/packages"
)

func main() {
	log.SetFlags(0)
	write := flag.Bool("w", false, "record the API, and do not compare")
	if flag.Parse(); flag.NArg() != 1 {
		log.Fatal("usage: apidiff [-w] FILE")
	}
	if err := run(flag.Arg(0), *write); err != nil {
		log.Fatal(err)
	}
}

func run(path string, write bool) error {
	own, err := load("./...")
	if err != nil {
		return err
	}
	var public []*types.Package
	for _, p := range own {
		if p.Module.Path == own[0].Module.Path && p.Name != "main" && !internal(p.PkgPath) {
			public = append(public, p.Types)
		}
	}
	current := summarize(own[0].Module.Path, public)
	if write {
		return os.WriteFile(path, []byte(current), 0o666)
	}
	released, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	breaks, err := incompatible(string(released), current, loadImports)
	if err == nil && len(breaks) > 0 {
		err = fmt.Errorf("these changes break the released API in %s:\n  %s", path, strings.Join(breaks, "\n  "))
	}
	return err
}

func internal(path string) bool { return slices.Contains(strings.Split(path, "/"), "internal") }

// load reads export data, which the build cache has.
func load(patterns ...string) ([]*packages.Package, error) {
	loaded, err := packages.Load(&packages.Config{Mode: packages.NeedName | packages.NeedTypes | packages.NeedModule}, patterns...)
	if err == nil && (len(loaded) == 0 || packages.PrintErrors(loaded) > 0) {
		err = errors.New("the packages cannot be loaded")
	}
	return loaded, err
}

// imports are packages by their paths.
type imports map[string]*types.Package

func (i imports) Import(path string) (*types.Package, error) {
	if i[path] == nil {
		return nil, fmt.Errorf("there is no package %s", path)
	}
	return i[path], nil
}

func loadImports(paths []string) (types.Importer, error) {
	loaded, err := load(paths...)
	found := imports{}
	for _, p := range loaded {
		found[p.PkgPath] = p.Types
	}
	return found, err
}

var flatName = regexp.MustCompile(`\bX_(\w+?)__`)

// incompatible compares two summaries.
func incompatible(released, current string, importer func(paths []string) (types.Importer, error)) (breaks []string, err error) {
	var files [2]*ast.File
	var paths []string
	positions := token.NewFileSet()
	for i, summary := range []string{released, current} {
		if files[i], err = parser.ParseFile(positions, "summary", summary, 0); err != nil {
			return nil, err
		}
		for _, spec := range files[i].Imports {
			path, _ := strconv.Unquote(spec.Path.Value) // the parser has checked it
			paths = append(paths, path)
		}
	}
	config := types.Config{IgnoreFuncBodies: true}
	if config.Importer, err = importer(paths); err != nil {
		return nil, err
	}
	var apis [2]*types.Package
	for i, file := range files {
		if apis[i], err = config.Check("api", positions, []*ast.File{file}, nil); err != nil {
			return nil, err
		}
	}
	for _, change := range apidiff.Changes(apis[0], apis[1]).Changes {
		if !change.Compatible {
			breaks = append(breaks, flatName.ReplaceAllString(change.Message, "$1."))
		}
	}
	return breaks, nil
}
