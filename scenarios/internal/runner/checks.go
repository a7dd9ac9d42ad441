package runner

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/upsim/upsim/scenarios/internal/expr"
	"github.com/upsim/upsim/scenarios/internal/format"
	"github.com/upsim/upsim/scenarios/invariant"
)

// ownInvariants are the caller's invariants and the scenario's checks.
func (r *run) ownInvariants() []invariant.Invariant {
	own := slices.Clone(r.options.Invariants)
	for i, check := range r.scenario.Checks {
		own = append(own, invariant.Invariant{Name: check.Name, Start: func(judge invariant.Judge) {
			startCheck(check, judge, func(err error) { r.abort(fmt.Sprintf("checks[%d]", i), err) })
		}})
	}
	return own
}

// startCheck calls broken if the expression cannot be evaluated for another reason
// than a missing object or field.
func startCheck(c format.Check, judge invariant.Judge, broken func(error)) {
	source := cmp.Or(c.Always, c.Eventually, c.AtEnd)
	condition, err := expr.Compile(source)
	if err != nil {
		broken(err)
		return
	}
	subject := "Check/" + c.Name
	judge.Checked(subject)
	violate := func(what string, err error) (over func()) {
		message := what + ": " + source
		if err != nil {
			message += " (" + err.Error() + ")"
		}
		return judge.Violate(subject, message, "")
	}
	held := func(holds bool, err error) bool {
		if err != nil && !errors.Is(err, expr.ErrMissing) {
			broken(err)
		}
		return holds && err == nil
	}

	switch {
	case c.Always != "":
		var over func()
		stop := condition.Watch(judge.View(), func(holds bool, err error) {
			switch holds = held(holds, err); {
			case !holds && over == nil:
				over = violate("did not hold", err)
			case holds && over != nil:
				over()
				over = nil
			}
		})
		judge.AtEnd(stop)
	case c.Eventually != "":
		var once bool
		var last error
		stop := condition.Watch(judge.View(), func(holds bool, err error) { once, last = once || held(holds, err), err })
		judge.AtEnd(func() {
			if stop(); !once {
				violate("never held", last)
			}
		})
	default:
		judge.AtEnd(func() {
			if holds, err := condition.Eval(judge.View()); !held(holds, err) {
				violate("did not hold at the end", err)
			}
		})
	}
}
