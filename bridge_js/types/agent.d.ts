export type AgentMembers = {};
