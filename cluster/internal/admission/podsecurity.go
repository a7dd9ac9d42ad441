package admission

import (
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation/field"
	security "k8s.io/pod-security-admission/api"
	securitypolicy "k8s.io/pod-security-admission/policy"

	"github.com/upsim/upsim/cluster/kube"
)

var securityChecks = sync.OnceValue(func() securitypolicy.Evaluator {
	checks, err := securitypolicy.NewEvaluator(securitypolicy.DefaultChecks(), new(security.MajorMinorVersion(1, 34)))
	if err != nil {
		panic(err) // the library's own checks
	}
	return checks
})

// enforcedBy reads a namespace's labels. Without any, all is allowed, as by a server's default configuration.
func enforcedBy(namespace kube.Object) (security.LevelVersion, field.ErrorList) {
	open := security.LevelVersion{Level: security.LevelPrivileged, Version: security.LatestVersion()}
	policy, problems := security.PolicyToEvaluate(namespace.GetLabels(), security.Policy{Enforce: open, Audit: open, Warn: open})
	return policy.Enforce, problems
}

// CheckPodSecurity refuses a pod that is below the level that its namespace
// enforces, and a namespace whose labels name no level.
func (r Review) CheckPodSecurity() error {
	switch next := r.Next.(type) {
	case *corev1.Namespace:
		_, problems := enforcedBy(next)
		if len(problems) == 0 || r.Verb == kube.Finalize {
			return nil
		}
		if old := r.old(); old != nil {
			if _, before := enforcedBy(old); equality.Semantic.DeepEqual(problems, before) {
				return nil
			}
		}
		return apierrors.NewInvalid(r.Kind, r.Name, problems)
	case *corev1.Pod:
		namespace := kube.Namespaces.Get(r.View, "", r.Namespace)
		if old, _ := r.old().(*corev1.Pod); namespace.Labels[security.EnforceLevelLabel] == "" || old != nil && sameImages(&next.Spec, &old.Spec) {
			return nil
		}
		level, _ := enforcedBy(namespace)
		if result := securitypolicy.AggregateCheckResults(securityChecks().EvaluatePod(level, &next.ObjectMeta, &next.Spec)); !result.Allowed {
			return r.forbid("violates PodSecurity %q: %s", level.String(), result.ForbiddenDetail())
		}
	}
	return nil
}

func sameImages(a, b *corev1.PodSpec) bool {
	same := func(a, b corev1.Container) bool { return a.Image == b.Image }
	return slices.EqualFunc(a.Containers, b.Containers, same) && slices.EqualFunc(a.InitContainers, b.InitContainers, same)
}
