import type { ChatRequest } from './schema';

type Named = { type: 'function'; function: { name: string } } | { type: 'custom'; custom: { name: string } };

export function toolName(tool: Named): string {
  return tool.type === 'function' ? tool.function.name : tool.custom.name;
}

/** The tools that `tool_choice` lets the model call, and whether it must call one. */
export function toolDemand({ tools = [], tool_choice: choice = 'auto' }: ChatRequest): {
  allowed: string[];
  required: boolean;
} {
  if (typeof choice === 'string') {
    return { allowed: choice === 'none' ? [] : tools.map(toolName), required: choice === 'required' };
  }
  if (choice.type !== 'allowed_tools') return { allowed: [toolName(choice)], required: true };
  return { allowed: choice.allowed_tools.tools.map(toolName), required: choice.allowed_tools.mode === 'required' };
}
