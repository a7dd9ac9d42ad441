package gaps

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/upsim/upsim/internal/kinds"
)

// A newer Kubernetes module fails these until its new fields and kinds have been thought about.
func TestEveryFieldIsClassedOnce(t *testing.T) {
	for of, class := range classes {
		classed := slices.Concat(strings.Fields(class.modelled), strings.Fields(class.noBearing), slices.Collect(maps.Keys(class.gaps)))
		var fields []string
		for field := range of.Fields() {
			if name := jsonName(field); name != "" {
				fields = append(fields, name)
			}
		}
		slices.Sort(classed)
		if slices.Sort(fields); !reflect.DeepEqual(classed, fields) {
			t.Errorf("%s has the fields\n%v, and these are classed:\n%v", of, fields, classed)
		}
	}
}

func TestEveryKindIsClassed(t *testing.T) {
	classed := strings.Fields(modelledKinds + " " + kindsWithNoBearing)
	for _, kind := range kinds.All() {
		if slices.Contains(classed, kind.Kind) == (kindGaps[kind.GroupKind] != "") {
			t.Errorf("%s must be modelled, have no bearing, or be a gap", kind.GroupKind)
		}
	}
}
