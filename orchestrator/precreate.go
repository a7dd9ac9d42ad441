package orchestrator

import (
	"context"
	"maps"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/upsim/upsim/internal/convert"
	"github.com/upsim/upsim/orchestrator/api"
	"github.com/upsim/upsim/orchestrator/payload"
)

// preCreate makes a ClusterOperator that is absent, so that it can be found even
// if its operator never starts. Of the manifest's status it gets only the related
// objects: the rest is for the operator to report.
func preCreate(cluster Cluster, m *payload.Manifest, owner *metav1.OwnerReference, explain func(string)) (created bool, err error) {
	ctx, client := context.Background(), cluster.Dynamic.Resource(api.ClusterOperators)
	if _, err := client.Get(ctx, m.Key.Name, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		return false, err
	}
	content := maps.Clone(m.Object.Object)
	expected, _ := content["status"].(map[string]any)
	delete(content, "status")
	if content["spec"] == nil {
		content["spec"] = map[string]any{}
	}
	operator := (&unstructured.Unstructured{Object: content}).DeepCopy()
	operator.SetNamespace("")
	if owner != nil && len(operator.GetOwnerReferences()) == 0 {
		operator.SetOwnerReferences([]metav1.OwnerReference{*owner})
	}
	explain("created ahead of its operator")
	if operator, err = client.Create(ctx, operator, metav1.CreateOptions{}); err != nil || expected["relatedObjects"] == nil {
		return err == nil, err
	}
	// Their Go type gives each entry the fields that the schema requires, and that manifests leave out.
	var status api.ClusterOperatorStatus
	if err := convert.Into(map[string]any{"relatedObjects": expected["relatedObjects"]}, &status); err != nil {
		return true, err
	}
	operator = operator.DeepCopy()
	if operator.Object["status"], err = convert.Content(&status); err != nil {
		return true, err
	}
	explain("lists its related objects")
	_, err = client.UpdateStatus(ctx, operator, metav1.UpdateOptions{})
	return true, err
}
