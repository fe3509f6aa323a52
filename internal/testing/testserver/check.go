package testserver

import (
	"strings"
	"testing"
)

// CheckSound fails the test if "folderd check" would find anything wrong with a tenant.
func (s *Server) CheckSound(t testing.TB, tenant string) {
	t.Helper()
	report, err := s.Check(t.Context(), tenant)
	if err != nil {
		t.Fatal(err)
	}
	if report.ProblemCount > 0 {
		t.Fatalf("the tenant %q has %d problems:\n%s", tenant, report.ProblemCount, strings.Join(report.Problems, "\n"))
	}
}
