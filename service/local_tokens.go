package service

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"strings"
)

// DelegateToken returns a new delegate token for all tenants, which exists only in this process.
func (s *Service) DelegateToken() string {
	return s.localToken(&credential{tenant: "default", user: "gateway", delegate: true, allTenants: true})
}

// SyncToken returns a new admin token for a tenant's sync, which exists only in this process.
func (s *Service) SyncToken(tenant string) string {
	return s.localToken(&credential{tenant: tenant, user: "directus-sync", admin: true})
}

func (s *Service) localToken(c *credential) string {
	c.id = "built-in"
	secret := newSecret()
	s.local.Store(hashSecret(secret), c)
	return secret
}

// An operator's token holds its tenant, signed with a key that never leaves this process. So the
// service can hand out any number of them, and remembers none.
const operatorTokenPrefix = tokenPrefix + "operator_"

// OperatorToken returns a token for the operator of a tenant, which works only in this process.
func (s *Service) OperatorToken(tenant string) string {
	signature := hmac.New(sha256.New, s.operatorKey)
	signature.Write([]byte(tenant))
	return operatorTokenPrefix + hex.EncodeToString([]byte(tenant)) + "_" + hex.EncodeToString(signature.Sum(nil))
}

// operatorCredential returns what a token from OperatorToken proves, and nil for any other token.
func (s *Service) operatorCredential(secret string) *credential {
	signed, ok := strings.CutPrefix(secret, operatorTokenPrefix)
	if !ok {
		return nil
	}
	encoded, _, _ := strings.Cut(signed, "_")
	tenant, err := hex.DecodeString(encoded)
	if err != nil || !hmac.Equal([]byte(secret), []byte(s.OperatorToken(string(tenant)))) {
		return nil
	}
	return &credential{id: "operator", tenant: string(tenant), user: "operator", admin: true, operator: true}
}
