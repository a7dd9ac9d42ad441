package sim_test

import (
	"fmt"
	"go/ast"
	"go/types"
	"os"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/tools/go/packages"
)

// outsideTheSimulation are the packages that load input or run many simulations.
var outsideTheSimulation = []string{"cluster/dump", "cluster/live", "cmd/", "fuzz/campaign", "internal/manifest", "orchestrator/payload",
	// These keep other programs in lockstep with the kernel.
	"scenarios/internal/thread", "scenarios/internal/guests/child", "internal/exact"}

// waiver marks a loop over a map whose order cannot matter.
const waiver = "// any order"

func nondeterministicStatements(pattern string) []string {
	loaded, err := packages.Load(&packages.Config{
		Dir:  "..",
		Mode: packages.NeedName | packages.NeedSyntax | packages.NeedTypes | packages.NeedTypesInfo,
	}, pattern)
	Expect(err).NotTo(HaveOccurred())
	Expect(loaded).NotTo(BeEmpty())

	var found []string
	for _, each := range loaded {
		Expect(each.Errors).To(BeEmpty())
		if slices.ContainsFunc(outsideTheSimulation, func(path string) bool { return strings.Contains(each.PkgPath, "upsim/"+path) }) {
			continue
		}
		for _, file := range each.Syntax {
			source, err := os.ReadFile(each.Fset.File(file.Pos()).Name())
			Expect(err).NotTo(HaveOccurred())
			lines := strings.Split(string(source), "\n")
			ast.Inspect(file, func(node ast.Node) bool {
				if what := offence(node, each.TypesInfo); what != "" {
					if at := each.Fset.Position(node.Pos()); what != "map order" || !strings.Contains(lines[at.Line-1], waiver) {
						found = append(found, fmt.Sprintf("%s: %s", at, what))
					}
				}
				return true
			})
		}
	}
	return found
}

func offence(node ast.Node, info *types.Info) string {
	switch node := node.(type) {
	case *ast.GoStmt:
		return "go"
	case *ast.SelectStmt:
		return "select"
	case *ast.RangeStmt:
		_, overMap := info.TypeOf(node.X).Underlying().(*types.Map)
		if overMap || iteratesMap(node.X) {
			return "map order"
		}
	case *ast.CallExpr:
		if types.ExprString(node.Fun) == "slices.Collect" && iteratesMap(node.Args[0]) {
			return "map order"
		}
	}
	return ""
}

func iteratesMap(expression ast.Expr) bool {
	call, isCall := expression.(*ast.CallExpr)
	return isCall && slices.Contains([]string{"maps.Keys", "maps.Values", "maps.All"}, types.ExprString(call.Fun))
}

var _ = Describe("Simulated code", func() {
	It("has no go statement, no select and no order taken from a map", func() {
		Expect(nondeterministicStatements("./...")).To(BeEmpty())
	})

	It("would be caught if it had", func() {
		Expect(nondeterministicStatements("./sim/testdata/unruly")).To(HaveExactElements(
			HaveSuffix("go"), HaveSuffix("map order"), HaveSuffix("map order"), HaveSuffix("select")))
	})
})
