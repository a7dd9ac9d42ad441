// Package expr evaluates the conditions of checks and steps. They are written
// in CEL, with a few functions that read the cluster:
//
//	ready("StatefulSet/shop/db") >= 1
//	condition("ClusterVersion/version", "Progressing").message.contains("waiting on")
//	list("Node").all(n, !has(n.spec.unschedulable))
//
// A condition is compiled once and shared between runs. Watching it costs one
// evaluation for each write to something that it read.
package expr

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/upsim/upsim/cluster/kube"
)

// ErrMissing is wrapped by the error of a condition that needs an object or a
// field that is not there. Such a condition is neither true nor false.
var ErrMissing = errors.New("not found")

const (
	// costLimit leaves room to look at every pod of a large cluster.
	costLimit = 5_000_000
	// runCostLimit bounds all evaluations of one condition in a run, to some seconds.
	runCostLimit = 50_000_000
	// mostCompiled bounds the cache, which a long campaign would grow for good.
	mostCompiled = 4096
)

// Condition is a compiled expression. It may be used by several runs at once.
type Condition struct {
	program cel.Program
	source  string
	// counts is set if the expression calls creations.
	counts bool
}

var compiled = struct {
	sync.Mutex
	bySource map[string]*Condition
}{bySource: map[string]*Condition{}}

// Compile checks an expression, which must give true or false.
func Compile(source string) (*Condition, error) {
	compiled.Lock()
	defer compiled.Unlock()
	if condition := compiled.bySource[source]; condition != nil {
		return condition, nil
	}
	condition, err := compile(source)
	if err != nil {
		return nil, err
	}
	if len(compiled.bySource) >= mostCompiled {
		clear(compiled.bySource)
	}
	compiled.bySource[source] = condition
	return condition, nil
}

func compile(source string) (*Condition, error) {
	env, err := environment()
	if err != nil {
		return nil, err
	}
	tree, issues := env.Compile(source)
	if issues.Err() != nil {
		first := issues.Errors()[0]
		// The cluster is an argument that the author neither wrote nor can see.
		message := strings.NewReplacer("("+clusterType.String()+", ", "(", " (in container '')", "").Replace(first.Message)
		if offset, known := common.NewTextSource(source).LocationOffset(first.Location); known && offset >= 0 {
			return nil, fmt.Errorf("%s, at character %d of the condition", message, offset+1)
		}
		return nil, errors.New(message)
	}
	if output := tree.OutputType(); !output.IsExactType(cel.BoolType) && !output.IsExactType(cel.DynType) {
		return nil, notBoolean(output.String())
	}
	condition := &Condition{source: source}
	for _, reference := range tree.NativeRep().ReferenceMap() { // any order
		condition.counts = condition.counts || len(reference.OverloadIDs) > 0 && reference.OverloadIDs[0] == overloadID("creations", 1)
	}
	condition.program, err = env.Program(tree, cel.CostLimit(costLimit))
	return condition, err
}

func notBoolean(got string) error {
	return fmt.Errorf("the condition must give true or false, but gives %s", got)
}

// Eval says whether the condition holds now.
func (c *Condition) Eval(view kube.View) (bool, error) {
	if c.counts {
		return false, errors.New("creations() counts while a condition is watched, so it cannot be used in atEnd: use always")
	}
	return c.eval(&reader{view: view})
}

// Watch calls report at once, and then inside each write to something that the
// expression read, until stop is called. report may call stop.
func (c *Condition) Watch(view kube.View, report func(holds bool, err error)) (stop func()) {
	cluster := &reader{view: view}
	if c.counts {
		cluster.created = map[subject]int64{}
	}
	stopped := false
	view.Watch(schema.GroupKind{}, func(change kube.Change) {
		if !stopped && cluster.notice(change) {
			report(c.eval(cluster))
		}
	})
	report(c.eval(cluster))
	return func() { stopped = true }
}

func (c *Condition) eval(cluster *reader) (bool, error) {
	cluster.begin()
	value, details, err := c.program.Eval(map[string]any{clusterName: clusterValue{cluster}})
	if details != nil && details.ActualCost() != nil {
		if cluster.cost += *details.ActualCost(); cluster.cost > runCostLimit {
			return false, errors.New("the condition is past the limit of 50,000,000 units of CEL cost in one run: have it read fewer objects")
		}
	}
	if err != nil {
		return false, c.discreet(classify(err))
	}
	holds, isBool := value.Value().(bool)
	if !isBool {
		return false, notBoolean(value.Type().TypeName())
	}
	return holds, nil
}

// classify tells what is absent from what is wrong. CEL exports no type for
// its errors of absence, so they are known by their text.
func classify(err error) error {
	if key, absent := strings.CutPrefix(err.Error(), "no such key: "); absent {
		return fmt.Errorf("field %q %w", key, ErrMissing)
	}
	if index, absent := strings.CutPrefix(err.Error(), "index out of bounds: "); absent {
		return fmt.Errorf("item %s of a list %w", index, ErrMissing)
	}
	return err
}

var readsPrivate = regexp.MustCompile(`(?i)env|secret`)

// discreet keeps an error from quoting a variable's value or a Secret's data,
// as it does if one is used as a key, a name, a pattern or a time.
func (c *Condition) discreet(err error) error {
	text := err.Error()
	named := strings.Trim(strings.TrimPrefix(strings.TrimSuffix(text, " "+ErrMissing.Error()), "field "), `"`)
	switch {
	case !readsPrivate.MatchString(c.source), strings.Contains(c.source, named), strings.HasPrefix(text, "no such overload"):
		return err
	case errors.Is(err, ErrMissing):
		return fmt.Errorf("something that it reads is %w", ErrMissing)
	}
	return errors.New("the condition cannot be evaluated; the cause is not shown, since it may quote a variable's value or a Secret's data")
}
