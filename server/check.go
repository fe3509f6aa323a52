package server

import "context"

// A CheckReport says what is wrong with one tenant's data.
type CheckReport struct {
	// Folders and Changes count what was checked.
	Folders, Changes int64
	// Problems describes the first 100 problems, and ProblemCount counts them all.
	Problems     []string
	ProblemCount int64
}

// Tenants returns the tenants that have data, in order.
func (s *Server) Tenants(ctx context.Context) ([]string, error) { return s.service.Tenants(ctx) }

// Check verifies all that is derived from a tenant's folders, such as ancestries, counts and search
// text, and that its history leads to them. It reads one snapshot, so writes may go on meanwhile.
func (s *Server) Check(ctx context.Context, tenant string) (CheckReport, error) {
	report, err := s.service.Check(ctx, tenant)
	return CheckReport(report), err
}

// Repair derives again all that Check verifies, while the tenant's writes wait. It never rewrites
// history. It moves a folder only if that has no way to the top or is too deep, and describes each such move.
func (s *Server) Repair(ctx context.Context, tenant string) (moves []string, err error) {
	return s.service.Repair(ctx, tenant)
}
