package helm

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/fluxcd/cli-utils/pkg/kstatus/polling/statusreaders"
	"github.com/fluxcd/cli-utils/pkg/kstatus/status"
	helmkube "helm.sh/helm/v4/pkg/kube"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
	runtimeclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/convert"
	"github.com/upsim/upsim/scenarios/internal/applied"
	"github.com/upsim/upsim/scenarios/internal/invariants"
	"github.com/upsim/upsim/scenarios/internal/toolclient"
	"github.com/upsim/upsim/sim"
)

// waiter is helm --wait: it asks kstatus about each object, as Helm's own does, but with no informer.
type waiter struct{ *command }

// reading is what is said of one object.
type reading struct {
	status  status.Status
	message string
}

var current = reading{status: status.CurrentStatus}

func (w waiter) Wait(resources helmkube.ResourceList, timeout time.Duration) error {
	return w.await(resources, timeout, "not ready", w.read)
}

func (w waiter) WaitWithJobs(resources helmkube.ResourceList, timeout time.Duration) error {
	return errors.Join(w.Wait(resources, timeout), w.WatchUntilReady(resources, timeout))
}

// WatchUntilReady is the wait for a hook, which only Jobs and pods can hold up.
func (w waiter) WatchUntilReady(resources helmkube.ResourceList, timeout time.Duration) error {
	return w.await(resources, timeout, "not ready", func(object kube.Object) reading {
		switch object := object.(type) {
		case *batchv1.Job:
			for _, condition := range object.Status.Conditions {
				if condition.Status == corev1.ConditionTrue && condition.Type == batchv1.JobComplete {
					return current
				} else if condition.Status == corev1.ConditionTrue && condition.Type == batchv1.JobFailed {
					return reading{status.FailedStatus, fmt.Sprintf("Job Failed. failed: %d/%d", object.Status.Failed, ptr.Deref(object.Spec.Completions, 1))}
				}
			}
			return reading{status.InProgressStatus, "Job in progress"}
		case *corev1.Pod:
			if object.Status.Phase == corev1.PodFailed {
				return reading{status.FailedStatus, "pod " + object.Name + " failed"}
			} else if object.Status.Phase != corev1.PodSucceeded {
				return reading{status.InProgressStatus, "Pod in progress"}
			}
		}
		// A Job that is gone has ended, and its time to live with it.
		return current
	})
}

func (w waiter) WaitForDelete(resources helmkube.ResourceList, timeout time.Duration) error {
	return w.await(resources, timeout, "still exists", func(object kube.Object) reading {
		if object == nil {
			return current
		}
		return reading{status.TerminatingStatus, "Resource scheduled for deletion"}
	})
}

// await ends when each object is current or has failed.
func (w waiter) await(resources helmkube.ResourceList, timeout time.Duration, state string, read func(kube.Object) reading) error {
	var problems []error
	// settled spares reading again what was current, and has not changed.
	settled := make([]kube.Object, len(resources))
	timedOut, err := w.session.Await(timeout, func() (pending []sim.Key, over bool) {
		problems, over = nil, true
		for i, info := range resources {
			key := toolclient.KeyOf(info)
			object := w.session.View.Get(invariants.KindOf(key), key.Namespace, key.Name)
			if object != nil && object == settled[i] {
				continue
			}
			if said := read(object); said.status == status.CurrentStatus {
				settled[i] = object
			} else {
				pending, over = append(pending, key), over && said.status == status.FailedStatus
				problems = append(problems, fmt.Errorf("resource %s/%s/%s %s. status: %s, message: %s", key.Kind, key.Namespace, key.Name, state, said.status, said.message))
			}
		}
		return pending, over
	})
	if timedOut {
		problems = append(problems, context.DeadlineExceeded)
	}
	return errors.Join(append(problems, err)...)
}

func (w waiter) read(object kube.Object) reading {
	if deployment, ok := object.(*appsv1.Deployment); ok && deployment.Spec.Paused {
		return current
	} else if object == nil {
		return reading{status.NotFoundStatus, "Resource not found"}
	}
	reader := clusterReader{w.session}
	content, err := reader.show(object)
	if err != nil {
		return reading{status.UnknownStatus, err.Error()}
	}
	result, err := statusreaders.NewDefaultStatusReader(w.session.Mapper).ReadStatusForObject(context.Background(), reader, content)
	if err != nil {
		return reading{status.UnknownStatus, err.Error()}
	}
	return reading{result.Status, result.Message}
}

// clusterReader lets kstatus look at a workload's pods.
type clusterReader struct{ *applied.Session }

// show hides the wall clock, by which kstatus tells whether a pod has had time to be scheduled.
func (r clusterReader) show(object kube.Object) (*unstructured.Unstructured, error) {
	if pod, ok := object.(*corev1.Pod); ok {
		aged := *pod
		aged.CreationTimestamp = metav1.Unix(1, 0)
		if r.Kernel.Now().Sub(pod.CreationTimestamp.Time) < status.ScheduleWindow {
			aged.CreationTimestamp = metav1.Date(9000, 1, 1, 0, 0, 0, 0, time.UTC)
		}
		object = &aged
	}
	return convert.Object(object)
}

func (r clusterReader) ListNamespaceScoped(_ context.Context, list *unstructured.UnstructuredList, namespace string, selector labels.Selector) error {
	for _, object := range r.View.List(list.GroupVersionKind().GroupKind(), namespace) {
		// Only a pod that has failed can change the answer.
		if pod, isPod := object.(*corev1.Pod); isPod && kube.PodReady(pod) || !selector.Matches(labels.Set(object.GetLabels())) {
			continue
		}
		shown, err := r.show(object)
		if err != nil {
			return err
		}
		list.Items = append(list.Items, *shown)
	}
	return nil
}

func (r clusterReader) ListClusterScoped(ctx context.Context, list *unstructured.UnstructuredList, selector labels.Selector) error {
	return r.ListNamespaceScoped(ctx, list, "", selector)
}

// Get is not needed by a reader that is handed its object.
func (clusterReader) Get(context.Context, runtimeclient.ObjectKey, *unstructured.Unstructured) error {
	return errors.ErrUnsupported
}

func (clusterReader) Sync(context.Context) error { return nil }
