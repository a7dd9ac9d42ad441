package rest

import (
	"mime"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/upsim/upsim/cluster/kube"
)

// form is what the client's first choice asks for in place of whole objects, if anything.
func (x *exchange) form() string {
	first, _, _ := strings.Cut(x.request.Header.Get("Accept"), ",")
	_, parameters, _ := mime.ParseMediaType(first) // what cannot be read asks for nothing
	return strings.TrimSuffix(parameters["as"], "List")
}

const (
	metadataForm = "PartialObjectMetadata"
	tableForm    = "Table"
)

func metaType(kind string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: metav1.SchemeGroupVersion.String(), Kind: kind}
}

// presented is an object in the form that the client asked for.
func (x *exchange) presented(object kube.Object) runtime.Object {
	switch x.form() {
	case metadataForm:
		return metadataOf(object)
	case tableForm:
		return x.table([]kube.Object{object}, metav1.ListMeta{ResourceVersion: object.GetResourceVersion()})
	}
	return object
}

func metadataOf(object kube.Object) *metav1.PartialObjectMetadata {
	partial := meta.AsPartialObjectMetadata(object)
	partial.TypeMeta = metaType(metadataForm)
	return partial
}

// table has the columns that the server gives a kind with none of its own.
func (x *exchange) table(objects []kube.Object, list metav1.ListMeta) *metav1.Table {
	table := &metav1.Table{TypeMeta: metaType(tableForm), ListMeta: list, Rows: []metav1.TableRow{}, ColumnDefinitions: []metav1.TableColumnDefinition{
		{Name: "Name", Type: "string", Format: "name"}, {Name: "Created At", Type: "date"},
	}}
	for _, object := range objects {
		row := metav1.TableRow{Cells: []any{object.GetName(), object.GetCreationTimestamp()}}
		switch metav1.IncludeObjectPolicy(x.request.URL.Query().Get("includeObject")) {
		case metav1.IncludeNone:
		case metav1.IncludeObject:
			row.Object.Object = object
		default:
			row.Object.Object = metadataOf(object)
		}
		table.Rows = append(table.Rows, row)
	}
	return table
}
