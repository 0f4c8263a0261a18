import type { RowTask } from './open-rows';
import { PackTask, type WorkTask } from './pack-task';

/** Gathers rows that ask for the same cheap way until they fill a pack. Any other row passes straight through. */
export class Packer {
  private readonly filling = new Map<string, RowTask[]>();
  private readonly ready: WorkTask[] = [];

  public add(task: RowTask): void {
    const { packSize, request, isCheaper } = task.call;
    if (!packSize) {
      this.ready.push(task);
      return;
    }
    const name = `${task.row.trial} ${task.row.isUnsure} ${packSize} ${isCheaper} ${request.logprobs}`;
    const members = this.filling.get(name) ?? [];
    this.filling.set(name, members);
    if (members.push(task) < packSize) return;
    this.filling.delete(name);
    this.ready.push(new PackTask(members));
  }

  public take(): WorkTask | undefined {
    return this.ready.shift();
  }

  /** Lets the packs go that are not full, once no more rows will come. */
  public flush(): void {
    for (const members of this.filling.values()) this.ready.push(new PackTask(members));
    this.filling.clear();
  }
}
