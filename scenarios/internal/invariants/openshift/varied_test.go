package openshift_test

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/fuzz"
	"github.com/upsim/upsim/internal/fieldpath"
	"github.com/upsim/upsim/scenarios/internal/invariants/openshift"
	"github.com/upsim/upsim/sim"
)

// fixed are the promised fields whose change the server would rightly refuse.
var fixed = []string{
	"Deployment/spec.selector", "DaemonSet/spec.selector", "ClusterRoleBinding/roleRef",
	"Job/spec.completions", "Job/spec.completionMode", "Job/spec.podFailurePolicy", "CronJob/spec.jobTemplate.spec.podFailurePolicy",
}

func TestTheFuzzerVariesEachPromisedField(t *testing.T) {
	unvaried := slices.DeleteFunc(openshift.PromisedFields(), func(field string) bool { return slices.Contains(fixed, field) })
	keys, template := regexp.MustCompile(`\[[^]]*]`), regexp.MustCompile(`^.*spec\.template\.`)
	for seed := 0; seed < 5000 && len(unvaried) > 0; seed++ {
		earlier := map[sim.Key]*unstructured.Unstructured{}
		for _, release := range fuzz.Scenarios().Example(seed).Releases {
			for _, object := range slices.Concat(slices.Collect(maps.Values(release.Files))...) {
				if before := earlier[kube.KeyOf(object)]; before != nil {
					for _, path := range fieldpath.Paths(before, object) {
						path = template.ReplaceAllString(object.GetKind()+"/"+keys.ReplaceAllString(path, ""), "pod/")
						unvaried = slices.DeleteFunc(unvaried, func(field string) bool { return strings.HasPrefix(path+".", field+".") })
					}
				}
				earlier[kube.KeyOf(object)] = object
			}
		}
	}
	if len(unvaried) > 0 {
		t.Errorf("no two generated releases differ in:\n%s", strings.Join(slices.Sorted(slices.Values(unvaried)), "\n"))
	}
}
