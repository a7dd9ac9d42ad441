package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

const switchPackage = "github.com/upsim/upsim/internal/mutant"

// site is one mutant. Text goes before and after a piece of source, with NUMBER for its number, so sites may nest.
type site struct {
	file          string
	from, to      int
	before, after string
	description   string
}

// pick draws mutants from all the places below a folder that can have one. Payloads
// are left out, since a generated scenario reads no file.
func pick(folder string, seed uint64, count int) (sites []site, err error) {
	err = filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".go" || strings.HasSuffix(path, "_test.go") || strings.Contains(path, "payload") {
			return err
		}
		source, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		found, err := sitesIn(path, string(source))
		sites = append(sites, found...)
		return err
	})
	rand.New(rand.NewPCG(seed, 0)).Shuffle(len(sites), func(i, j int) { sites[i], sites[j] = sites[j], sites[i] })
	return sites[:min(count, len(sites))], err
}

var otherBound = map[token.Token]token.Token{token.LSS: token.LEQ, token.LEQ: token.LSS, token.GTR: token.GEQ, token.GEQ: token.GTR}

func sitesIn(path, source string) (sites []site, err error) {
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, path, source, 0)
	if err != nil {
		return nil, err
	}
	text := func(node ast.Node) string {
		return source[files.Position(node.Pos()).Offset:files.Position(node.End()).Offset]
	}
	add := func(node ast.Node, before, after, what string) {
		start := files.Position(node.Pos())
		sites = append(sites, site{
			path, start.Offset, start.Offset + len(text(node)), before, after,
			fmt.Sprintf("%s:%d: %s %.90s", path, start.Line, what, strings.Join(strings.Fields(text(node)), " ")),
		})
	}
	drop := func(statements []ast.Stmt) {
		for _, statement := range statements {
			if droppable(statement) && !strings.HasPrefix(text(statement), "panic(") {
				add(statement, "if !mutant.On(NUMBER) { ", " }", "drops")
			}
		}
	}
	ast.Inspect(file, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.GenDecl:
			return node.Tok != token.CONST
		case *ast.BlockStmt:
			drop(node.List)
		case *ast.CaseClause:
			drop(node.Body)
		case *ast.IfStmt:
			add(node.Cond, "mutant.On(NUMBER) != (", ")", "negates")
		case *ast.BinaryExpr:
			if other, ordered := otherBound[node.Op]; ordered {
				add(node, fmt.Sprintf("mutant.Either(NUMBER, %s %s %s, ", text(node.X), other, text(node.Y)), ")", "moves the bound of")
			}
			for _, operand := range []ast.Expr{node.X, node.Y} {
				switch node.Op {
				case token.LAND:
					add(operand, "(mutant.Is(NUMBER) || mutant.Either(NUMBER, true, ", "))", "takes for true")
				case token.LOR:
					add(operand, "(!mutant.Is(NUMBER) && mutant.Either(NUMBER, false, ", "))", "takes for false")
				}
			}
		}
		return true
	})
	return sites, nil
}

func droppable(statement ast.Stmt) bool {
	switch statement := statement.(type) {
	case *ast.ExprStmt, *ast.IncDecStmt:
		return true
	case *ast.AssignStmt:
		return statement.Tok != token.DEFINE
	case *ast.BranchStmt:
		return statement.Tok == token.CONTINUE
	}
	return false
}

// rewrite puts the sites of one file into its source. Their numbers count from 1.
func rewrite(path, source string, sites []site) string {
	type insertion struct {
		at, rank int
		text     string
	}
	packageEnd := strings.Index("\n"+source, "\npackage ")
	packageEnd += strings.Index(source[packageEnd:], "\n")
	insertions := []insertion{{packageEnd, 0, fmt.Sprintf("; import mutant %q", switchPackage)}}
	for i, s := range sites {
		if s.file == path {
			// At one place, what ends comes first and from the inside, and what begins from the outside.
			depth := (s.to-s.from)*len(sites) + i + 1
			insertions = append(insertions, insertion{s.from, 1<<40 - depth, strings.ReplaceAll(s.before, "NUMBER", strconv.Itoa(i+1))}, insertion{s.to, depth, s.after})
		}
	}
	slices.SortFunc(insertions, func(a, b insertion) int { return cmp.Or(a.at-b.at, a.rank-b.rank) })
	for _, each := range slices.Backward(insertions) {
		source = source[:each.at] + each.text + source[each.at:]
	}
	return source
}

// writeOverlay saves the mutated files, and returns the flag by which go builds with them.
func writeOverlay(folder string, sites []site) (flag string, err error) {
	var overlay struct{ Replace map[string]string }
	overlay.Replace = map[string]string{}
	for _, s := range sites {
		source, err := os.ReadFile(s.file)
		if err != nil {
			return "", err
		}
		overlay.Replace[s.file] = filepath.Join(folder, strings.ReplaceAll(s.file, "/", "-")+".txt")
		if err := os.WriteFile(overlay.Replace[s.file], []byte(rewrite(s.file, string(source), sites)), 0o666); err != nil {
			return "", err
		}
	}
	text, err := json.Marshal(overlay)
	if err != nil {
		return "", err
	}
	return "-overlay=" + filepath.Join(folder, "overlay.json"), os.WriteFile(filepath.Join(folder, "overlay.json"), text, 0o666)
}
