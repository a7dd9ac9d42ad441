package scenarios

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/upsim/upsim/cluster"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/convert"
	"github.com/upsim/upsim/orchestrator"
	"github.com/upsim/upsim/orchestrator/api"
	"github.com/upsim/upsim/scenarios/internal/openshift"
	"github.com/upsim/upsim/sim"
)

const (
	defaultClassAnnotation = "storageclass.kubernetes.io/is-default-class"
	defaultClassName       = "standard"
)

var defaultOperatorRollout = Range{30 * time.Second, 4 * time.Minute}

// setUp builds the cluster as it is before the first step.
func (r *run) setUp() error {
	r.machines = newMachines(r)
	if r.input.snapshot != nil {
		if err := r.importSnapshot(); err != nil {
			return err
		}
	}
	if err := openshift.DefineOwnKinds(r.cluster); err != nil {
		return err
	}
	if err := r.setUpPools(); err != nil {
		return r.scenario.source.errorAt("cluster.pools", err)
	}
	for i, object := range r.input.objects {
		if err := r.apply(object); err != nil {
			return r.scenario.source.errorAt(fmt.Sprintf("cluster.objects[%d]", i), err)
		}
	}
	if err := r.setUpReleases(); err != nil {
		return err
	}

	r.pools = openshift.NewPools(r.kernel, r.cluster, r.startPools)
	pools := r.pools
	if r.scenario.Cluster.Nodes == LeaveNodes {
		pools = nil
	}
	rollout := cmp.Or(r.scenario.Cluster.Timings.OperatorRollout, defaultOperatorRollout)
	r.operators = openshift.StartOperators(r.kernel, r.cluster, r.input.releases, sim.Range(rollout), pools)
	openshift.ReturnPods(r.kernel, r.cluster, func(node string) string { return r.machines.successors[node] })
	return nil
}

func (r *run) setUpReleases() error {
	if len(r.input.releases) == 0 {
		return nil
	}
	var partial []schema.GroupKind
	if snapshot := r.input.snapshot; snapshot != nil {
		partial = append(partial, kube.Namespaces.GroupKind)
		if !snapshot.Collected(kube.CRDs) {
			partial = append(partial, kube.CRDs)
		}
	}
	assumed, err := openshift.Assume(r.cluster, r.input.releases, partial...)
	if err != nil {
		return err
	}
	var parts []string
	if len(assumed.Namespaces) > 0 {
		parts = append(parts, "namespaces "+listed(assumed.Namespaces))
	}
	if len(assumed.Kinds) > 0 {
		parts = append(parts, "kinds "+listed(assumed.Kinds))
	}
	if len(parts) > 0 {
		r.warn(assumedWarning, versionSubject, "used by a release that does not define them, and assumed present: "+strings.Join(parts, "; "))
	}
	for _, release := range r.input.releases {
		for _, warning := range release.Warnings {
			r.warn(inputWarning, "Release/"+release.Version, warning)
		}
	}
	return createClusterVersion(r.cluster)
}

// addDefaultClass gives claims zonal volumes, unless the scenario brings its own default.
func (r *run) addDefaultClass() error {
	for _, object := range r.input.objects {
		if object.GetKind() == kube.StorageClasses.Kind && (object.GetName() == defaultClassName || object.GetAnnotations()[defaultClassAnnotation] == "true") {
			return nil
		}
	}
	for _, class := range kube.StorageClasses.List(r.view, "") {
		if class.Name == defaultClassName || class.Annotations[defaultClassAnnotation] == "true" {
			return nil
		}
	}
	_, err := openshift.Send(r.cluster, kube.Create, &storagev1.StorageClass{
		TypeMeta:          metav1.TypeMeta{APIVersion: "storage.k8s.io/v1", Kind: kube.StorageClasses.Kind},
		ObjectMeta:        metav1.ObjectMeta{Name: defaultClassName, Annotations: map[string]string{defaultClassAnnotation: "true"}},
		Provisioner:       "disk.upsim.example",
		VolumeBindingMode: ptr.To(storagev1.VolumeBindingWaitForFirstConsumer),
	}, "")
	return err
}

func createClusterVersion(c *cluster.Cluster) error {
	if c.View().Get(api.ClusterVersionKind.GroupKind(), "", api.ClusterVersionName) != nil {
		return nil
	}
	version := &unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{"clusterID": "00000000-0000-4000-8000-000000000000"}}}
	version.SetGroupVersionKind(api.ClusterVersionKind)
	version.SetName(api.ClusterVersionName)
	_, err := openshift.Send(c, kube.Create, version, "")
	return err
}

// adoptCluster gives a cluster that never had a release a version to update from.
func (r *run) adoptCluster() error {
	version := *r.clusterVersion()
	if len(version.Status.History) > 0 {
		return nil
	}
	now := metav1.NewTime(r.kernel.Now().Truncate(time.Second))
	version.Status.Desired = api.Release{Version: r.input.versionBeforeReleases(), Image: "upsim.example/as-found"}
	version.Status.History = []api.UpdateHistory{{
		State: api.CompletedUpdate, StartedTime: now, CompletionTime: &now, Version: version.Status.Desired.Version, Image: version.Status.Desired.Image,
	}}
	object, err := convert.To(&version)
	if err == nil {
		_, err = openshift.Send(r.cluster, kube.UpdateStatus, object, "the cluster as it was found")
	}
	return err
}

type parsedVersion struct {
	stored *unstructured.Unstructured
	parsed *api.ClusterVersion
}

// clusterVersion returns the stored ClusterVersion, or an empty one. It must not be changed.
func (r *run) clusterVersion() *api.ClusterVersion {
	stored, exists := r.view.Get(api.ClusterVersionKind.GroupKind(), "", api.ClusterVersionName).(*unstructured.Unstructured)
	if !exists {
		return &api.ClusterVersion{}
	}
	if r.version.stored != stored {
		// What a malformed object has of the right type is all there is to go by.
		r.version.parsed, _ = convert.From[api.ClusterVersion](stored)
		r.version.stored = stored
	}
	return r.version.parsed
}

func orchestratorCluster(connection *cluster.Connection) orchestrator.Cluster {
	return orchestrator.Cluster{Kubernetes: connection.Kubernetes, Dynamic: connection.Dynamic, Mapper: connection.Mapper, Watcher: connection}
}

func listed(names []string) string { return strings.Join(names, ", ") }
