// Package live has the tests of the sync against a real Directus.
//
// They are in a package of their own so that "go test ./..." shows when they did not run.
package live
