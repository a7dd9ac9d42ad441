package expr_test

import (
	"testing"

	"github.com/upsim/upsim/cluster"
	"github.com/upsim/upsim/scenarios/internal/expr"
)

// FuzzCompile checks that no text panics, and that a condition gives one answer for one cluster.
func FuzzCompile(f *testing.F) {
	for _, source := range []string{
		`object("Deployment/default/web").spec.replicas == 2`, `ready("a//b") > 0`, `list("Pod", "").all(p, p.metadata.name != "")`,
		`condition("Node/a", "Ready").status == "True" || !exists("/")`, `1 +`, `"text"`,
	} {
		f.Add(source)
	}
	f.Fuzz(func(t *testing.T, source string) {
		condition, err := expr.Compile(source)
		if err != nil {
			return
		}
		holds, err := condition.Eval(cluster.ViewOf(nil))
		if again, errAgain := condition.Eval(cluster.ViewOf(nil)); again != holds || (err == nil) != (errAgain == nil) {
			t.Fatalf("first %v, %v, and then %v, %v", holds, err, again, errAgain)
		}
	})
}
