import type { OpenRow } from '../../storage/lines';
import type { PreparedRun } from '../../storage/records/prepared';
import { type RowTask, rowTaskMaker } from './open-rows';
import { PackTask, type WorkTask } from './pack-task';
import { Packer } from './packer';
import type { RowQueue } from './row-queue';

/** Turns a lane's rows into the tasks that its executor calls for, and takes back the rows of a pack that go on. */
export class LaneTasks {
  private readonly packer = new Packer();
  private readonly taskFor: (row: OpenRow) => RowTask;
  private packsUnderWay = 0;

  public constructor(
    private readonly prepared: PreparedRun,
    private readonly rows: RowQueue,
  ) {
    this.taskFor = rowTaskMaker(prepared);
  }

  public next(): WorkTask | undefined {
    return this.nextFrom(() => this.rows.take());
  }

  public farAhead(): WorkTask | undefined {
    return this.nextFrom(() => this.rows.takeFarAhead());
  }

  public finish(task: WorkTask): void {
    if (task instanceof PackTask) this.packsUnderWay--;
    for (const member of task.members) this.add(member);
  }

  private nextFrom(takeRow: () => OpenRow | undefined): WorkTask | undefined {
    let task = this.packer.take();
    while (!task) {
      const row = takeRow();
      if (!row) break;
      this.add(this.taskFor(row));
      task = this.packer.take();
    }
    // A pack under way may still hand rows on to the next way.
    if (!task && this.rows.isEmpty && this.packsUnderWay === 0) {
      this.packer.flush();
      task = this.packer.take();
    }
    if (task instanceof PackTask) this.packsUnderWay++;
    return task;
  }

  private add(task: RowTask): void {
    if (task.isDone || (this.prepared.savings?.isCheaperOnly && !task.call.isCheaper)) this.rows.finish(task.row);
    else this.packer.add(task);
  }
}
