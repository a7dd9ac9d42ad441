package kubectl

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/cli-runtime/pkg/resource"
	"k8s.io/kubectl/pkg/polymorphichelpers"
	"k8s.io/utils/ptr"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/convert"
	"github.com/upsim/upsim/scenarios/internal/applied"
	"github.com/upsim/upsim/scenarios/internal/invariants"
	"github.com/upsim/upsim/scenarios/internal/toolclient"
	"github.com/upsim/upsim/sim"
)

// await is kubectl rollout status on each workload, and kubectl wait on each Job.
func await(s *applied.Session, objects []*resource.Info) error {
	timeout := time.Duration(s.Settings.Timeout)
	if s.Installing {
		timeout = 0
	}
	var failed error
	var said []string
	timedOut, err := s.Await(timeout, func() (pending []sim.Key, over bool) {
		said = nil
		for _, info := range objects {
			key := toolclient.KeyOf(info)
			words, err := progressOf(s.View.Get(invariants.KindOf(key), key.Namespace, key.Name))
			if failed = err; failed != nil {
				return []sim.Key{key}, true
			} else if words != "" {
				pending, said = append(pending, key), append(said, words)
			}
		}
		return pending, len(pending) == 0
	})
	if timedOut {
		return fmt.Errorf("timed out waiting for the condition: %s", strings.Join(said, " "))
	}
	return cmp.Or(err, failed)
}

// progressOf returns nothing for an object that needs no more waiting.
func progressOf(object kube.Object) (string, error) {
	switch object := object.(type) {
	case *batchv1.Job:
		for _, condition := range object.Status.Conditions {
			if condition.Status == corev1.ConditionTrue && condition.Type == batchv1.JobComplete {
				return "", nil
			} else if condition.Status == corev1.ConditionTrue && condition.Type == batchv1.JobFailed {
				return "", fmt.Errorf("job %q failed: %s", object.Name, condition.Message)
			}
		}
		if ptr.Deref(object.Spec.Suspend, false) {
			return "", nil
		}
		return fmt.Sprintf("Job %q is not complete.", object.Name), nil
	case *appsv1.Deployment:
		if object.Spec.Paused {
			return "", nil
		}
	case *appsv1.StatefulSet:
		if object.Spec.UpdateStrategy.Type == appsv1.OnDeleteStatefulSetStrategyType {
			return "", nil
		}
	case *appsv1.DaemonSet:
		if object.Spec.UpdateStrategy.Type == appsv1.OnDeleteDaemonSetStrategyType {
			return "", nil
		}
	default:
		return "", nil
	}
	viewer, err := polymorphichelpers.StatusViewerFor(kube.KindOf(object))
	if err != nil {
		return "", err
	}
	content, err := convert.Object(object)
	if err != nil {
		return "", err
	}
	words, done, err := viewer.Status(content, 0)
	if done {
		return "", err
	}
	return strings.TrimSpace(words), err
}
