package nodelifecycle_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func TestNodelifecycle(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "nodelifecycle")
}
