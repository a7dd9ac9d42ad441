package scenarios

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/manifest"
	"github.com/upsim/upsim/orchestrator/api"
	"github.com/upsim/upsim/orchestrator/payload"
	"github.com/upsim/upsim/scenarios/internal/openshift"
	"github.com/upsim/upsim/sim"
)

var versionSubject = api.ClusterVersionKind.Kind + "/" + api.ClusterVersionName

// take does what a step says.
func (r *run) take(step Step) error {
	r.progress.Renew()
	switch {
	case step.Install != "":
		return r.install(r.input.releases[r.scenario.findRelease(step.Install)])
	case step.Update != "":
		return r.update(r.input.releases[r.scenario.findRelease(step.Update)], step.Force)
	case step.UpdateNodes:
		if r.scenario.Cluster.Nodes != LeaveNodes {
			r.pools.Update(r.pools.Unused(fmt.Sprintf("step-%d", r.director.next+1)))
		}
		return nil
	case step.Overrides != nil:
		return r.setSpec(versionSubject, "overrides", *step.Overrides, "")
	case step.Pause != "" || step.Unpause != "":
		return r.setSpec(api.MachineConfigPoolKind.Kind+"/"+cmp.Or(step.Pause, step.Unpause), "paused", step.Pause != "", "")
	case step.Cordon != "":
		return r.setSpec("Node/"+step.Cordon, "unschedulable", true, "cordoned by hand")
	case step.Uncordon != "":
		return r.setSpec("Node/"+step.Uncordon, "unschedulable", false, "uncordoned by hand")
	case step.Patch != nil:
		return r.patch(*step.Patch, "")
	case step.Delete != "":
		return r.delete(step.Delete)
	case step.Fault != nil:
		return r.startFault(*step.Fault)
	}
	for _, object := range step.Apply {
		if err := r.persist(func() error { return r.apply(manifest.Convert(object)) }); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) install(release *payload.Release) error {
	if len(r.clusterVersion().Status.History) > 0 {
		return errors.New("the snapshot's cluster already runs a release: update it, with no install")
	}
	r.installed, r.requested = release, release
	r.operators.Installing(release)
	r.startOrchestrator(release)
	for history := []api.UpdateHistory(nil); len(history) == 0 || history[0].State != api.CompletedUpdate; history = r.clusterVersion().Status.History {
		r.changed.Wait(r.kernel, sim.Forever)
	}
	if err := r.persist(r.acknowledgeGates); err != nil {
		return err
	}
	// The next pass can still change things: it adds host ports, for one.
	r.progress.Expect(longestReconcilePeriod)
	r.awaitSettled()
	return nil
}

// longestReconcilePeriod is the most that the orchestrator waits between passes.
const longestReconcilePeriod = 5 * time.Minute

func (r *run) acknowledgeGates() error {
	gates, err := openshift.AcknowledgeGates(r.cluster)
	if len(gates) > 0 && err == nil {
		r.warn(assumedWarning, "ConfigMap/openshift-config-managed/admin-gates", "the install acknowledged the admin gates "+listed(gates))
	}
	return err
}

func (r *run) update(release *payload.Release, force bool) error {
	if r.processes.orchestrator.start == nil {
		if err := r.persist(r.adoptCluster); err != nil {
			return err
		}
		r.startOrchestrator(nil)
	}
	r.requested = release
	// All three fields are sent, so that a merge leaves nothing of an earlier request.
	request := struct {
		Version string `json:"version"`
		Image   string `json:"image"`
		Force   bool   `json:"force"`
	}{release.Version, release.Image, force}
	return r.setSpec(versionSubject, "desiredUpdate", request, "update to "+release.Version+" requested")
}

func (r *run) setSpec(subject, field string, value any, note string) error {
	with, err := json.Marshal(map[string]map[string]any{"spec": {field: value}})
	if err != nil {
		return err
	}
	return r.patch(Patch{Object: subject, With: with}, note)
}

func (r *run) patch(patch Patch, note string) error {
	object, err := r.find(patch.Object)
	if err != nil {
		return err
	}
	request := requestFor(kube.Patch, object)
	request.Patch, request.PatchType, request.Note = patch.With, types.StrategicMergePatchType, note
	if _, untyped := object.(*unstructured.Unstructured); untyped {
		request.PatchType = types.MergePatchType
	}
	if patch.Status {
		request.Verb = kube.PatchStatus
	}
	return r.persist(func() error {
		_, err := r.cluster.Write(request)
		return err
	})
}

func (r *run) delete(subject string) error {
	object, err := r.find(subject)
	if err != nil {
		return err
	}
	request := requestFor(kube.Delete, object)
	return r.persist(func() error {
		// After a lost reply the object is gone, or is a new one of the same name.
		if live := r.view.Get(request.Kind, request.Namespace, request.Name); live == nil || live.GetUID() != object.GetUID() {
			return nil
		}
		_, err := r.cluster.Write(request)
		return err
	})
}

// apply creates an object, or replaces the one that exists.
func (r *run) apply(object *unstructured.Unstructured) error {
	object = object.DeepCopy()
	if err := openshift.AssumeHome(r.cluster, object); err != nil {
		return err
	}
	request := requestFor(kube.Create, object)
	request.Object = object
	if live := r.view.Get(request.Kind, request.Namespace, request.Name); live != nil {
		request.Verb = kube.Update
		object.SetResourceVersion(live.GetResourceVersion())
	}
	_, err := r.cluster.Write(request)
	return err
}

func (r *run) persist(request func() error) error { return openshift.Persist(r.kernel, request) }

// find returns the object that a subject names, in whichever group has it.
func (r *run) find(subject string) (kube.Object, error) {
	key, err := parseSubject(subject)
	if err != nil {
		return nil, err
	}
	for _, kind := range r.view.Kinds() {
		if object := r.view.Get(kind, key.Namespace, key.Name); kind.Kind == key.Kind && object != nil {
			return object, nil
		}
	}
	return nil, fmt.Errorf("the cluster has no %s at this point", subject)
}

func requestFor(verb kube.Verb, object kube.Object) kube.Request {
	return kube.Request{Verb: verb, Kind: kube.KindOf(object), Namespace: object.GetNamespace(), Name: object.GetName()}
}
